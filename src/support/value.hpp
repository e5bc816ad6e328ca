#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace cudactl {

/// A tree of plain values with JSON's shape. Objects keep their keys in order.
///
/// Reading is forgiving: a missing key, or a key of something that is no object, reads as null.
class Value {
 public:
  using List = std::vector<Value>;
  using Member = std::pair<std::string, Value>;
  using Object = std::vector<Member>;

  // Defined apart, to spare every user the compilation of a recursive variant.
  Value() noexcept;
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Value(std::nullptr_t) noexcept : Value{} {}
  Value(std::same_as<bool> auto flag) : Value{} { assign(flag); }
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T number) : Value{} {
    if (std::in_range<std::int64_t>(number)) {
      assign(static_cast<std::int64_t>(number));
    } else {
      assign(static_cast<std::uint64_t>(number));
    }
  }
  Value(double number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(List items);
  Value(Object members);
  template <typename T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}
  template <typename T>
  Value(const std::vector<T>& items) : Value(List(items.begin(), items.end())) {}

  bool is_null() const { return data_.index() == 0; }
  bool is_list() const { return std::holds_alternative<List>(data_); }
  bool is_object() const { return std::holds_alternative<Object>(data_); }
  std::optional<bool> flag() const;
  /// A number with no fraction counts, however it was written.
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;
  std::optional<std::string> string() const;
  /// items() is empty unless the value is a list, and members() unless it is an object.
  const List& items() const;
  const Object& members() const;

  bool has(std::string_view key) const;
  const Value& operator[](std::string_view key) const;
  /// Replaces or appends a member. A null value first becomes an object.
  void set(std::string_view key, Value value);
  /// Appends an item. A null value first becomes a list.
  void push(Value item);

  /// For people: bare strings, "null", `[1, 2]`, `{key=value, key=value}`.
  std::string text() const;

  template <typename Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), data_);
  }
  void with_members(auto&& visitor) { visitor(data_); }
  void with_members(auto&& visitor) const { visitor(data_); }
  bool operator==(const Value& other) const;

 private:
  using Index = std::map<std::string, std::size_t, std::less<>>;

  void assign(bool flag);
  void assign(std::int64_t number);
  void assign(std::uint64_t number);
  /// The position of the member with that key, or the number of members if there is none.
  std::size_t position(std::string_view key) const;
  void update_index();

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, List, Object>
      data_;
  std::unique_ptr<Index> index_;  ///< Only for an object with too many keys to search.
};

/// Null for empty text.
inline Value or_null(const std::string& text) { return text.empty() ? Value() : text; }

/// `object({{"name", name}, {"count", 3}})`.
Value object(std::initializer_list<Value::Member> members = {});

/// Makes one visitor of several lambdas.
template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

/// Writes only ASCII, with U+FFFD for bytes that are not UTF-8. An `indent` of -1 gives one line.
std::string to_json(const Value& value, int indent = 2);

/// Throws UsageError for text that is not one JSON document, is nested over 64 levels deep or
/// holds over two million values.
Value parse_json(std::string_view text);

}  // namespace cudactl
