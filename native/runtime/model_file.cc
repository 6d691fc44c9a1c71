#include "runtime/model_file.h"
#include "runtime/checksum.h"

#include <cstring>

#include "platform/file_mapping.h"
#include "runtime/flat_reader.h"
#include "runtime/tensor.h"
#include "runtime/verify.h"

namespace lite {
namespace {

constexpr char kMagic[] = "LITE\r\n\x1a\n";

struct Header {
  char magic[8];
  uint32_t version, graph_checksum;
  uint64_t graph_size, weights_offset, weights_size;
  uint32_t weights_checksum, reserved[4], checksum;
};
static_assert(sizeof(Header) == 64 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

struct MappedFile : Memory {
  explicit MappedFile(const FileMapping& file) {
    if (file.outcome == FileMapping::kPastEnd) {
      fail("its offset and size reach past the end of the file, which has ", file.size, " bytes");
    }
    if (file.outcome == FileMapping::kSystemError) fail(file.reason);
    if (file.outcome == FileMapping::kNoMemory) throw OutOfMemory(file.size);
    expect(file.outcome != FileMapping::kFolder, "it is a folder, not a .lite file");
    expect(file.outcome != FileMapping::kSpecialFile, "it is not a regular file");
    data = static_cast<char*>(file.start);
    size = file.size;
  }
  ~MappedFile() override {
    if (data) unmap_file(data, size);
  }
};

// Such a file starts with a small format number, then its converter's version as text.
bool is_paddle_lite(const Memory& file) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data);
  return file.size >= 6 && bytes[0] <= 2 && bytes[1] == 0 &&
         std::all_of(bytes + 2, bytes + 6, [](unsigned char c) { return c > ' ' && c <= 'z'; });
}

Header read_header(const Memory& file) {
  expect(file.size > 0, "the file is empty");
  expect(!is_paddle_lite(file),
         "it is a Paddle-Lite .nb file. Convert the Paddle model that it was made from with "
         "`lite opt`");
  expect(std::memcmp(file.data, kMagic, std::min<size_t>(file.size, 8)) == 0,
         "it is not a .lite file. Convert a source model with `lite opt` first");
  expect(file.size >= sizeof(Header), "the file is cut off inside its header");
  Header header;
  std::memcpy(&header, file.data, sizeof header);
  if (header.version > kFormatVersion) {
    fail("its format version is ", header.version, ", newer than the ", kFormatVersion,
         " that this Lite reads: upgrade lite-runtime");
  }
  expect(header.checksum == checksum(file.data, offsetof(Header, checksum)),
         "the header is damaged (checksum mismatch)");
  uint64_t size = 0;
  expect(header.version > 0 && header.weights_offset % kAlignment == 0 &&
             header.weights_offset >= sizeof header &&
             header.graph_size <= header.weights_offset - sizeof header &&
             !__builtin_add_overflow(header.weights_offset, header.weights_size, &size),
         "the header is damaged (its sizes disagree)");
  if (file.size < size) fail("the file is cut off: it has ", file.size, " of ", size, " bytes");
  if (file.size > size) fail("the file is damaged: ", file.size - size, " bytes follow its end");
  return header;
}

}  // namespace

std::shared_ptr<ModelFile> ModelFile::map(const std::string& path) {
  expect(path.find('\0') == std::string::npos, "the path holds a NUL character");
  return std::make_shared<ModelFile>(std::make_shared<MappedFile>(map_file(path.c_str())));
}

std::shared_ptr<ModelFile> ModelFile::map_part(int descriptor, uint64_t offset, uint64_t length) {
  const FileMapping part = map_range(descriptor, offset, length);
  return std::make_shared<ModelFile>(std::make_shared<MappedFile>(part));
}

std::shared_ptr<ModelFile> ModelFile::borrow(const void* bytes, size_t size) {
  auto memory = std::make_shared<Memory>();
  memory->data = static_cast<char*>(const_cast<void*>(bytes));
  memory->size = size;
  return std::make_shared<ModelFile>(std::move(memory));
}

std::shared_ptr<ModelFile> ModelFile::copy_of(const void* bytes, size_t size) {
  return std::make_shared<ModelFile>(copy_to_host(bytes, size));
}

ModelFile::ModelFile(MemoryPtr bytes) : bytes_(std::move(bytes)) {
  Header header = read_header(*bytes_);
  if (uintptr_t(bytes_->data) % kLeastAlignment) bytes_ = copy_to_host(bytes_->data, bytes_->size);
  const char* graph = bytes_->data + sizeof header;
  expect_intact(header.graph_checksum == checksum(graph, header.graph_size), "checksum mismatch");
  weights_offset_ = header.weights_offset;
  weights_checksum_ = header.weights_checksum;
  model_ = FlatReader::parse<Model>(reinterpret_cast<const uint8_t*>(graph), header.graph_size);
  verify_structure(model_, weights_size());
}

std::shared_ptr<const ModelFile> ModelFile::entry(std::shared_ptr<const ModelFile> file,
                                                  size_t index) {
  expect(index < file->entry_count(), "there is no such entry point");
  std::shared_ptr<const ModelFile> root = file->root_ ? file->root_ : file;
  return index ? std::shared_ptr<const ModelFile>(new ModelFile(root, index)) : root;
}

ModelFile::ModelFile(std::shared_ptr<const ModelFile> root, size_t index)
    : root_(std::move(root)),
      entry_index_(index),
      bytes_(root_->bytes_),
      weights_offset_(root_->weights_offset_),
      weights_checksum_(root_->weights_checksum_) {
  const std::vector<uint8_t>& graph = entries()[index].graph;
  model_ = FlatReader::parse<Model>(graph.data(), graph.size());
  model_.metadata = root_->model_.metadata;
  model_.states = root_->model_.states;
  if (kHasCaches) model_.sequences = root_->model_.sequences, model_.caches = root_->model_.caches;
  verify_structure(model_, weights_size());
}

size_t ModelFile::find_entry(std::string_view name) const {
  std::string names;
  for (size_t index = 0; index < entry_count(); ++index) {
    if (entry_name(index) == name) return index;
    names += join(index ? ", '" : "'", entry_name(index), "'");
  }
  fail("the model has no entry point '", name, "': its entry points are ", names);
}

size_t ModelFile::find_sequence(std::string_view name) const {
  std::string names;
  for (size_t index = 0; index < model_.sequences.size(); ++index) {
    if (model_.sequences[index].name == name) return index;
    names += join(index ? ", '" : ": its sequences are '", model_.sequences[index].name, "'");
  }
  fail("the model has no sequence '", name, "'", names);
}

std::optional<std::string_view> ModelFile::attachment(std::string_view name) const {
  for (const Attachment& each : attachments()) {
    if (each.name == name) return std::string_view(weights() + each.location, size_t(each.size));
  }
  return std::nullopt;
}

void ModelFile::verify_weights() const {
  expect(checksum(weights(), weights_size()) == weights_checksum_,
         "the weights are damaged (checksum mismatch)");
}

}  // namespace lite
