#include <nlohmann/json.hpp>

#include <istream>

#include "support/strings.hpp"
#include "support/usage_error.hpp"
#include "support/value.hpp"

namespace cudactl {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_depth = 64;
constexpr std::size_t max_values = 2'000'000;

Json convert(const Value& value) {
  return value.visit(Overloaded{
      [](std::monostate) { return Json(); },
      [](const auto& scalar) { return Json(scalar); },
      [](const Value::List& items) {
        Json list = Json::array();
        for (const Value& item : items) list.push_back(convert(item));
        return list;
      },
      [](const Value::Object& members) {
        // Appended, because the library's own insertion searches all earlier keys.
        Json::object_t map;
        map.reserve(members.size());
        for (const auto& [key, member] : members) map.emplace_back(key, convert(member));
        return Json(std::move(map));
      },
  });
}

/// Builds the Value straight from the parser's events, so that limits apply before memory is spent.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(std::size_t length) : length_{length} {}
  Value take() { return std::move(root_); }

  bool null() override { return add(Value()); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(std::int64_t number) override { return add(number); }
  bool number_unsigned(std::uint64_t number) override { return add(number); }
  bool number_float(double number, const std::string& /*text*/) override { return add(number); }
  bool string(std::string& text) override { return add(text); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(object()); }
  bool start_array(std::size_t /*size*/) override { return open(Value::List{}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& text) override {
    open_.back().next_key = text;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    if (position > length_ && !open_.empty()) {
      throw UsageError{"the JSON is cut off after {}", count_of(length_, "byte")};
    }
    // Drop the library's "[json.exception...] " and its echo of the input, which may be huge.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw UsageError{"not JSON: {}", cause.substr(0, cause.find("; last read")).substr(0, 200)};
  }

 private:
  struct Container {
    Value value;
    std::string next_key;
  };

  bool open(Value empty) {
    if (open_.size() == max_depth) throw UsageError{"nested over {} levels deep", max_depth};
    open_.push_back({std::move(empty)});
    return true;
  }

  bool close() {
    Value finished = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(finished));
  }

  bool add(Value value) {
    if (++values_ > max_values) throw UsageError{"holds over {} values", max_values};
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto& [container, key] = open_.back(); container.is_object()) {
      container.set(key, std::move(value));
    } else {
      container.push(std::move(value));
    }
    return true;
  }

  std::size_t length_;
  std::size_t values_ = 0;
  std::vector<Container> open_;
  Value root_;
};

}  // namespace

std::string to_json(const Value& value, int indent) {
  return convert(value).dump(indent, ' ', true, Json::error_handler_t::replace);
}

Value parse_json(std::string_view text) {
  Builder builder{text.size()};
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace cudactl
