# What draws the report. Vega-Lite draws its figures: in the browser for the page, and in QuickJS for
# the SVG files. Typst turns those into PDF, and is optional.
find_file(VEGA_SCRIPT vega.min.js REQUIRED
  PATH_SUFFIXES share/vega-lite-cli/node_modules/vega/build node_modules/vega/build)
find_file(VEGA_LITE_SCRIPT vega-lite.min.js REQUIRED
  PATH_SUFFIXES share/vega-lite-cli/node_modules/vega-lite/build node_modules/vega-lite/build)
find_path(QUICKJS_INCLUDE quickjs/quickjs.h REQUIRED)
find_library(QUICKJS_LIBRARY quickjs PATH_SUFFIXES quickjs REQUIRED)
find_package(Threads REQUIRED)
add_library(quickjs INTERFACE IMPORTED)
target_include_directories(quickjs INTERFACE "${QUICKJS_INCLUDE}")
target_link_libraries(quickjs INTERFACE "${QUICKJS_LIBRARY}" Threads::Threads)
find_program(TYPST_PROGRAM typst)
