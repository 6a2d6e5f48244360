cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(SpineMRI)

# The three addresses stand in until the repository has a public one.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerSpineMRI")
set(EXTENSION_ICONURL "https://example.org/SlicerSpineMRI/Resources/SpineMRI.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerSpineMRI/Resources/Screenshots/SpineCanalMeasure.jpg")
set(EXTENSION_CONTRIBUTORS "The SpineMRI project")
set(EXTENSION_DESCRIPTION "Lumbar spine MRI in seconds on a CPU: named vertebrae and discs, the canal measured at every level, and the cord. For research only.")
set(EXTENSION_DEPENDS SlicerElastix PyTorch)
set(EXTENSION_LICENSE_FILE ${CMAKE_CURRENT_SOURCE_DIR}/LICENSE)
set(EXTENSION_README_FILE ${CMAKE_CURRENT_SOURCE_DIR}/README.md)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The shared package goes beside the modules, whole: code, models, templates and the demo study.
file(GLOB_RECURSE package_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS spinemri/*)
list(FILTER package_files EXCLUDE REGEX "__pycache__")
set(package_scripts ${package_files})
list(FILTER package_scripts INCLUDE REGEX "[.]py$")
list(FILTER package_files EXCLUDE REGEX "[.]py$")
slicerMacroBuildScriptedModule(NAME SpineMRIPackage SCRIPTS ${package_scripts} RESOURCES ${package_files})
install(FILES LICENSE NOTICE DESTINATION ${Slicer_INSTALL_SHARE_DIR}/SpineMRI COMPONENT RuntimeLibraries)

add_subdirectory(SpineTextSeg)
add_subdirectory(SpineCanalMeasure)
add_subdirectory(KSegCord)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
