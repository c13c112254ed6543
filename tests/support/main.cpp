#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
constexpr auto in_declared_order = Catch::TestRunOrder::Declared;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
constexpr auto in_declared_order = Catch::RunTests::InDeclarationOrder;
#endif

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

// The tests never see the user's settings or cache: each run gets a folder of its own.
int main(int argc, char** argv) {
  std::string folder = std::filesystem::temp_directory_path() / "dropjit-tests-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return EXIT_FAILURE;
  setenv("DROPJIT_CACHE_DIR", folder.c_str(), 1);
  for (const char* name : {"DROPJIT_CACHE_MAX_SIZE", "DROPJIT_NUM_THREADS", "DROPJIT_LOG"}) {
    unsetenv(name);
  }
  Catch::Session session;
  // Newer versions of Catch2 would shuffle the tests, so that no two runs are alike.
  session.configData().runOrder = in_declared_order;
  const int status = session.run(argc, argv);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return status;
}
