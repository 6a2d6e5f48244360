slicerMacroBuildScriptedModule(
  NAME SpineTextSeg
  SCRIPTS SpineTextSeg.py
  RESOURCES
    Resources/Icons/SpineTextSeg.png
    Resources/UI/SpineTextSeg.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT SpineTextSeg.py)
endif()
