#include "support/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/overloaded.hpp"
#include "support/strings.hpp"

namespace cudactl {
namespace {

template <typename T>
std::optional<T> held(const auto& variant) {
  const T* found = std::get_if<T>(&variant);
  return found != nullptr ? std::optional{*found} : std::nullopt;
}

template <typename T>
const T& held_or_empty(const auto& variant) {
  static const T empty;
  const T* found = std::get_if<T>(&variant);
  return found != nullptr ? *found : empty;
}

}  // namespace

Value::Value() noexcept = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(double number) : data_{number} {}
Value::Value(std::string text) : data_{std::move(text)} {}
Value::Value(std::string_view text) : data_{std::string{text}} {}
Value::Value(const char* text) : data_{std::string{text}} {}
Value::Value(List items) : data_{std::move(items)} {}
Value::Value(Object members) : data_{std::move(members)} {}

std::optional<bool> Value::flag() const { return held<bool>(data_); }
std::optional<std::string> Value::string() const { return held<std::string>(data_); }
const Value::List& Value::items() const { return held_or_empty<List>(data_); }
const Value::Object& Value::members() const { return held_or_empty<Object>(data_); }

std::optional<std::int64_t> Value::integer() const {
  const auto real = held<double>(data_);
  if (real && std::abs(*real) <= 0x1p53 && *real == std::floor(*real)) {
    return static_cast<std::int64_t>(*real);
  }
  return held<std::int64_t>(data_);
}

std::optional<double> Value::number() const {
  if (const auto whole = held<std::int64_t>(data_)) return static_cast<double>(*whole);
  if (const auto large = held<std::uint64_t>(data_)) return static_cast<double>(*large);
  return held<double>(data_);
}

bool Value::has(std::string_view key) const {
  return std::ranges::find(members(), key, &Member::first) != members().end();
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const auto member = std::ranges::find(members(), key, &Member::first);
  return member != members().end() ? member->second : null;
}

void Value::set(std::string_view key, Value value) {
  if (is_null()) data_ = Object{};
  auto& all = std::get<Object>(data_);
  const auto member = std::ranges::find(all, key, &Member::first);
  if (member != all.end()) {
    member->second = std::move(value);
  } else {
    all.emplace_back(key, std::move(value));
  }
}

void Value::push(Value item) {
  if (is_null()) data_ = List{};
  std::get<List>(data_).push_back(std::move(item));
}

std::string Value::text() const {
  std::vector<std::string> parts;
  return visit(Overloaded{
      [](std::monostate) { return std::string{"null"}; },
      [](const auto& scalar) { return fmt::format("{}", scalar); },
      [&](const List& list) {
        for (const Value& item : list) parts.push_back(item.text());
        return '[' + join(parts, ", ") + ']';
      },
      [&](const Object& all) {
        for (const auto& [key, value] : all) parts.push_back(key + '=' + value.text());
        return '{' + join(parts, ", ") + '}';
      },
  });
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

Value object(std::initializer_list<Value::Member> members) { return Value::Object{members}; }

}  // namespace cudactl
