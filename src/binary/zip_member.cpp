#include <zlib.h>

#include <algorithm>
#include <deque>

#include "binary/limits.hpp"
#include "binary/region.hpp"
#include "binary/zip.hpp"

namespace cudactl::binary {
namespace {

/// A point in a deflate stream. zlib's state points back at its stream, so it cannot be moved.
class Inflater {
 public:
  Inflater() {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc{};
  }
  Inflater(const Inflater& other) : consumed_{other.consumed_}, produced_{other.produced_} {
    if (inflateCopy(&stream_, const_cast<z_stream*>(&other.stream_)) != Z_OK) {
      throw std::bad_alloc{};
    }
  }
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::uint64_t produced() const { return produced_; }

  void fill(const Region& packed, std::span<char> out) {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out > 0) {
      const std::string_view input = packed.chunk(consumed_);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream_.avail_in = static_cast<uInt>(input.size());
      const int status = inflate(&stream_, Z_NO_FLUSH);
      consumed_ += input.size() - stream_.avail_in;
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0)) {
        throw BadFile{packed.malformed(consumed_, "its data in the wheel does not unpack").what()};
      }
    }
    produced_ += out.size();
  }

 private:
  z_stream stream_{};
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
};

Region packed_data(const Region& zip, const ZipEntry& entry) {
  constexpr std::uint64_t header_size = 30;
  const Region header = zip.part(entry.header_offset, header_size, "its header in the wheel");
  if (header.bytes(0, 4, "") != "PK\3\4") throw header.malformed(0, "the wheel has no member here");
  const auto name_and_extras =
      header.get<std::uint16_t>(26, "") + header.get<std::uint16_t>(28, "");
  return zip.part(entry.header_offset + header_size + name_and_extras, entry.packed_size,
                  "its data in the wheel");
}

/// Readers go through a file once and then turn back for a table near its end or its start. To
/// make that cheap in constant memory, the inflater's state is saved at the last few mebibytes.
class ZipMember final : public Source {
 public:
  ZipMember(Source& zip, const ZipEntry& entry)
      : entry_{entry}, window_{zip}, packed_{packed_data(Region{window_}, entry)} {}

  std::uint64_t size() const override { return entry_.size; }

  void read(std::uint64_t offset, std::span<char> out) override {
    seek(offset);
    while (!out.empty()) out = out.subspan(advance(out));
  }

 private:
  static constexpr std::uint64_t checkpoint_spacing = limits::mebibyte;
  static constexpr std::size_t checkpoints_kept = 48;

  void seek(std::uint64_t offset) {
    if (!entry_.deflated) {
      position_ = std::min(offset, checked_);
    } else if (!inflater_ || offset < position_ || offset - position_ > checkpoint_spacing) {
      resume_before(offset);
    }
    while (position_ < offset) {
      skipped_.resize(1 << 16);
      advance(std::span{skipped_}.first(std::min(skipped_.size(), offset - position_)));
    }
  }

  void resume_before(std::uint64_t offset) {
    const Inflater* nearest = offset >= position_ ? inflater_.get() : nullptr;
    for (const auto& saved : checkpoints_) {
      const bool nearer = nearest == nullptr || saved.produced() > nearest->produced();
      if (nearer && saved.produced() <= offset) nearest = &saved;
    }
    inflater_ = nearest ? std::make_unique<Inflater>(*nearest) : std::make_unique<Inflater>();
    position_ = inflater_->produced();
  }

  /// Fills the start of `out`, up to the next checkpoint, and returns how much.
  std::size_t advance(std::span<char> out) {
    out = out.first(std::min(out.size(), checkpoint_spacing - position_ % checkpoint_spacing));
    work_ += out.size();
    if (work_ > 8 * size() + 16 * limits::mebibyte) {
      throw BadFile{"is too scattered to read from a wheel; unzip it first"};
    }
    if (entry_.deflated) {
      inflater_->fill(packed_, out);
    } else {
      packed_.bytes(position_, out.size(), "a stored member").copy(out.data(), out.size());
    }
    position_ += out.size();
    if (position_ > checked_) note_new_bytes(out.last(position_ - checked_));
    return out.size();
  }

  void note_new_bytes(std::span<const char> bytes) {
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    checked_ = position_;
    if (checked_ == size() && crc_ != entry_.crc) {
      throw BadFile{packed_.malformed(0, "its data in the wheel fails the checksum").what()};
    }
    if (entry_.deflated && position_ % checkpoint_spacing == 0) {
      if (checkpoints_.size() == checkpoints_kept) checkpoints_.pop_front();
      checkpoints_.emplace_back(*inflater_);
    }
  }

  ZipEntry entry_;
  Window window_;
  Region packed_;
  std::unique_ptr<Inflater> inflater_;
  std::deque<Inflater> checkpoints_;
  std::vector<char> skipped_;
  std::uint64_t position_ = 0;
  std::uint64_t checked_ = 0;  // How far the checksum has come.
  std::uint64_t work_ = 0;
  uLong crc_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_zip_member(Source& zip, const ZipEntry& entry) {
  if (!entry.readable) throw BadFile{"is encrypted, or compressed by a method other than deflate"};
  return std::make_unique<ZipMember>(zip, entry);
}

}  // namespace cudactl::binary
