slicerMacroBuildScriptedModule(
  NAME KSegCord
  SCRIPTS KSegCord.py
  RESOURCES
    Resources/Icons/KSegCord.png
    Resources/UI/KSegCord.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT KSegCord.py)
endif()
