# Writes OUTPUT, a C++ file that holds the text of FILES under their paths from ROOT.
set(rows "")
foreach(path IN LISTS FILES)
  file(READ ${path} content)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND rows "{\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cuda/jit/compiler.hpp\"
std::span<const pixfuse::cuda::EmbeddedFile> pixfuse::cuda::embedded_files() {
static constexpr EmbeddedFile files[] = {
${rows}};
return files;
}
")
