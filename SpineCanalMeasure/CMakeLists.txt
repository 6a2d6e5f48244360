slicerMacroBuildScriptedModule(
  NAME SpineCanalMeasure
  SCRIPTS SpineCanalMeasure.py
  RESOURCES
    Resources/Icons/SpineCanalMeasure.png
    Resources/UI/SpineCanalMeasure.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT SpineCanalMeasure.py)
endif()
