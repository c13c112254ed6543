#include "jit/cache/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <memory>
#include <system_error>
#include <tuple>

#include "jit/cache/random.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

using Status = struct stat;

// An entry's file is named ID.v1.dropjit. While it is being written, it is ID.RANDOM.dropjit-part.
constexpr std::string_view entry_suffix = ".dropjit";
constexpr std::string_view temporary_suffix = ".dropjit-part";
constexpr std::size_t random_digits = 16;

[[noreturn]] void fail_system(int code, std::string_view action, std::string_view path) {
  fail<Error>("cannot {} {}: {}", action, path, std::generic_category().message(code));
}

bool is_hexadecimal(std::string_view digits, std::size_t count) {
  return digits.size() == count &&
         digits.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<CacheFile::Kind> kind_of(std::string_view name) {
  const std::size_t first_dot = name.find('.');
  const std::size_t last_dot = name.rfind('.');
  if (first_dot == last_dot || !is_hexadecimal(name.substr(0, first_dot), entry_id_digits)) {
    return std::nullopt;
  }
  const std::string_view middle = name.substr(first_dot + 1, last_dot - first_dot - 1);
  const std::string_view suffix = name.substr(last_dot);
  if (suffix == temporary_suffix && is_hexadecimal(middle, random_digits)) {
    return CacheFile::Kind::unfinished;
  }
  if (suffix != entry_suffix || !middle.starts_with('v')) return std::nullopt;
  std::uint32_t format = 0;
  std::from_chars(middle.data() + 1, middle.data() + middle.size(), format);
  if (format == 0 || middle.substr(1) != std::to_string(format)) return std::nullopt;
  return format > entry_format ? CacheFile::Kind::newer_entry : CacheFile::Kind::entry;
}

Status status_of(const Descriptor& file, std::string_view path) {
  Status status{};
  if (fstat(file.get(), &status) != 0) fail_system(errno, "examine", path);
  return status;
}

/// Whoever can write an entry can run code in this process, so only this user and root may have
/// write access. Root can run code here anyway, and owns the caches that are built into container
/// images.
void check_trust(const Status& status, std::string_view path, Trust trust) {
  if (trust == Trust::anyone) return;
  constexpr std::string_view sharing = "set DROPJIT_CACHE_SHARED=1 if you trust";
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    fail<Error>("{} belongs to user {}: use a folder of your own, or {} that user", path,
                status.st_uid, sharing);
  }
  // The group's bits also show what an access control list grants.
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail<Error>("other users can write to {}: run chmod go-w on it, or {} them", path, sharing);
  }
}

/// Returns 0, or the error's code.
int write_and_close(Descriptor file, std::string_view bytes) {
  // Writing past this limit raises a signal that would end the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) return EFBIG;
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (count <= 0) return count == 0 ? EIO : errno;
    bytes.remove_prefix(count);
  }
  // No fsync is needed: the checksum catches a file that a power cut has damaged. The result of
  // `close` matters, because NFS reports a full disk there.
  return close(file.release()) == 0 ? 0 : errno;
}

}  // namespace

std::string entry_name(std::string_view id) {
  return text("{}.v{}{}", id, entry_format, entry_suffix);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

struct Folder::OpenEntry {
  Descriptor file;
  std::string path;
  std::uint64_t size;

  /// Up to `count` bytes: fewer if the file ends first.
  std::string read(std::size_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t done = 0;
    while (done < count) {
      const ssize_t got = TEMP_FAILURE_RETRY(
          pread(file.get(), &bytes[done], count - done, static_cast<off_t>(offset + done)));
      if (got < 0) fail_system(errno, "read", path);
      if (got == 0) break;
      done += got;
    }
    bytes.resize(done);
    return bytes;
  }

  EntryHeader header() const { return decode_header(read(0, entry_header_size), size); }
};

std::optional<Folder> Folder::open(const std::string& path, Trust trust) {
  Descriptor descriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!descriptor) {
    if (errno == ENOENT) return std::nullopt;
    fail_system(errno, "open", path);
  }
  check_trust(status_of(descriptor, path), path, trust);
  return Folder(std::move(descriptor), path, trust);
}

Folder Folder::create(const std::string& path, Trust trust) {
  if (auto folder = open(path, trust)) return std::move(*folder);
  // The umask decides who may use a shared folder.
  const mode_t mode = trust == Trust::own ? 0700 : 0777;
  std::filesystem::path partial;
  for (const auto& part : std::filesystem::path(path)) {
    partial /= part;
    if (mkdir(partial.c_str(), mode) != 0 && errno != EEXIST) {
      fail_system(errno, "create", partial.native());
    }
  }
  if (auto folder = open(path, trust)) return std::move(*folder);
  fail_system(ENOENT, "open", path);
}

std::vector<StoredFile> Folder::files() const {
  Descriptor listing(openat(descriptor_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto close_stream = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(
      listing ? fdopendir(listing.get()) : nullptr, close_stream);
  if (!stream) fail_system(errno, "list", path_);
  listing.release();

  std::vector<StoredFile> files;
  for (const dirent* item = nullptr; errno = 0, (item = readdir(stream.get())) != nullptr;) {
    const auto kind = kind_of(item->d_name);
    if (!kind) continue;
    Status status{};
    if (fstatat(descriptor_.get(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) continue;
      fail_system(errno, "list", path_);
    }
    if (!S_ISREG(status.st_mode)) continue;
    const CacheFile::Time modified(std::chrono::duration<double>(status.st_mtim.tv_sec) +
                                   std::chrono::nanoseconds(status.st_mtim.tv_nsec));
    files.push_back({*kind, item->d_name, static_cast<std::uint64_t>(status.st_size), modified});
  }
  if (errno != 0) fail_system(errno, "list", path_);
  std::ranges::sort(files, {},
                    [](const StoredFile& file) { return std::tie(file.last_use, file.name); });
  return files;
}

std::optional<Folder::OpenEntry> Folder::open_entry(std::string_view id) const {
  const std::string name = entry_name(id);
  std::string path = text("{}/{}", path_, name);
  // Without O_NONBLOCK, a pipe of that name would hang the caller.
  Descriptor file(
      openat(descriptor_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) {
    if (errno == ENOENT) return std::nullopt;
    if (errno == ELOOP) fail<DamagedEntry>("it is a link");
    fail_system(errno, "read", path);
  }
  const Status status = status_of(file, path);
  if (!S_ISREG(status.st_mode)) fail<DamagedEntry>("it is not a regular file");
  check_trust(status, path, trust_);
  return OpenEntry{std::move(file), std::move(path), static_cast<std::uint64_t>(status.st_size)};
}

std::optional<Entry> Folder::read(std::string_view id) const {
  const auto file = open_entry(id);
  if (!file) return std::nullopt;
  file->header();  // Refuses an oversized file before any memory is taken for it.
  Entry entry = decode_entry(file->read(0, file->size));
  if (entry_id(entry.source, entry.metadata.toolchain) != id) {
    fail<DamagedEntry>("it holds another kernel than its name says");
  }
  return entry;
}

std::optional<Metadata> Folder::read_metadata(std::string_view id) const {
  const auto file = open_entry(id);
  if (!file) return std::nullopt;
  return decode_metadata(file->read(entry_header_size, file->header().metadata_size));
}

void Folder::publish(std::string_view id, std::string_view bytes) const {
  const std::string temporary = text("{}.{:016x}{}", id, random_bits(), temporary_suffix);
  const std::string name = entry_name(id);
  const int folder = descriptor_.get();
  // A private folder's own mode keeps other readers out. In a shared folder, other users need write
  // permission on the file to update its time of last use.
  const mode_t mode = trust_ == Trust::own ? 0644 : 0666;
  Descriptor file(openat(folder, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) fail_system(errno, "write to", path_);

  int code = write_and_close(std::move(file), bytes);
  if (code == 0 && renameat(folder, temporary.c_str(), folder, name.c_str()) != 0) code = errno;
  if (code == 0) return;
  unlinkat(folder, temporary.c_str(), 0);
  // ENOENT means that the cache was cleared meanwhile. That is no error: the outcome is the same as
  // if the entry had been stored just before the clearing.
  if (code != ENOENT) fail_system(code, "write to", path_);
}

void Folder::touch(std::string_view id) const {
  utimensat(descriptor_.get(), entry_name(id).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

bool Folder::remove(const StoredFile& file) const {
  if (unlinkat(descriptor_.get(), file.name.c_str(), 0) == 0) return true;
  const int code = errno;
  if (code != ENOENT) fail_system(code, "remove", text("{}/{}", path_, file.name));
  return false;
}

}  // namespace dropjit::jit
