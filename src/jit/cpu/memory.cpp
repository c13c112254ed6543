#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {
namespace {

/// A load or a store whose address has been printed.
struct Access {
  std::string address;
  std::string vector;  ///< The type that is read or written.
  std::string suffix;  ///< That type, as an intrinsic's name spells it.
  int count = 1;       ///< How many elements that type has.
  std::string mask{};  ///< The active lanes, or empty if all are active.
  bool is_scattered = false;

  void read(const Scope& scope, const std::string& result) const {
    if (is_scattered) return print(scope, "memory.ll#gather", result);
    print(scope, mask.empty() ? "memory.ll#load" : "memory.ll#masked_load", result);
  }

  void write(const Scope& scope, const std::string& value) const {
    if (is_scattered) return print(scope, "memory.ll#scatter", value);
    print(scope, mask.empty() ? "memory.ll#store" : masked_store(scope), value);
  }

  void print(const Scope& scope, std::string_view part, const std::string& value) const {
    scope.print(part, {{"value", value},
                       {"address", address},
                       {"vector", vector},
                       {"suffix", suffix},
                       {"count", count},
                       {"mask", mask.empty() ? "splat (i1 true)" : mask}});
  }
};

Access access_elements(Scope& scope, const std::string& name, const Buffer& buffer, Ref offset) {
  const Slot slots[] = {
      {"name", name}, {"type", type_name(buffer.element)}, {"buffer", "%" + buffer.name}};
  const std::optional<Ref> start = run_start(scope.kernel(), offset);
  if (start) {
    scope.print("memory.ll#address_of_run", {{"start", scope.name(*start)}}, slots);
  } else {
    scope.print("memory.ll#address", {{"offset", scope.typed(offset)}}, slots);
  }
  return {.address = name + ".address",
          .vector = type_name(buffer.element, scope.lanes()),
          .suffix = type_suffix(buffer.element, scope.lanes()),
          .count = scope.lanes(),
          .mask = scope.cursor().active,
          .is_scattered = !start && scope.lanes() > 1};
}

/// The stride of `offset` along the columns, if it is a constant and the scope has whole vectors
/// with no inactive lanes.
std::optional<std::int64_t> known_step(const Scope& vector, Ref offset) {
  const Kernel& kernel = vector.kernel();
  const bool is_whole = vector.lanes() > 1 && vector.cursor().active.empty();
  if (!is_whole || kernel[offset].op != Op::ramp) return std::nullopt;
  const Instruction& step = kernel[kernel[offset].operands[1]];
  if (step.op != Op::constant) return std::nullopt;
  return static_cast<std::int64_t>(step.immediate);
}

/// The slots for accesses with a stride of -1 or 2, which slices produce most often. These have
/// templates of their own, since a gather or a scatter would take several times as long.
std::vector<Slot> stepping_slots(const Scope& vector, const std::string& name, const Buffer& buffer,
                                 Ref offset) {
  const int lanes = vector.lanes();
  // A stride of 2 takes two loads. The second starts one element early, so that it does not read
  // past the last column.
  const auto alternate = [&](int lane) { return 2 * lane + (2 * lane < lanes ? 0 : 1); };
  return {{"name", name},
          {"type", type_name(buffer.element)},
          {"vector", type_name(buffer.element, lanes)},
          {"buffer", "%" + buffer.name},
          {"start", vector.name(vector.kernel()[offset].operands[0])},
          {"step", *known_step(vector, offset)},
          {"last", lanes - 1},
          {"backwards", shuffle_mask(lanes, [&](int lane) { return lanes - 1 - lane; })},
          {"alternate", shuffle_mask(lanes, alternate)}};
}

void store_elements(Scope& scope, const std::string& name, const Buffer& buffer, Ref offset,
                    const std::string& value) {
  const std::optional<std::int64_t> step = known_step(scope, offset);
  if (step != -1 && step != 2)
    return access_elements(scope, name, buffer, offset).write(scope, value);
  const std::vector<Slot> slots = stepping_slots(scope, name, buffer, offset);
  if (step == -1) return scope.print("memory.ll#store_backwards", {{"value", value}}, slots);
  scope.print("memory.ll#first_column", {}, slots);
  for (int lane = 0; lane < scope.lanes(); ++lane) {
    scope.print("memory.ll#store_lane", {{"value", value}, {"lane", lane}, {"distance", 2 * lane}},
                slots);
  }
}

/// An access to the bytes of a packed mask that hold one vector's bits. The row begins at byte
/// `start`.
Access access_bits(const Scope& vector, const std::string& name, const Buffer& buffer, Ref start) {
  const int bytes = vector.lanes() / 8;
  vector.print("memory.ll#address_of_bits",
               {{"name", name}, {"buffer", "%" + buffer.name}, {"start", vector.name(start)}});
  Access access{name + ".address", vector_type(Scalar::u8, bytes), text("v{}i8", bytes), bytes};
  // The first lane is always active, so a single byte needs no mask.
  if (bytes > 1 && !vector.cursor().active.empty()) {
    vector.print(
        "memory.ll#active_bytes",
        {{"name", name}, {"first_bits", shuffle_mask(bytes, [](int byte) { return 8 * byte; })}});
    access.mask = name + ".active";
  }
  return access;
}

}  // namespace

const char* masked_store(const Scope& scope) {
  return scope.helpers().processor().has_mask_registers ? "memory.ll#masked_store"
                                                        : "memory.ll#masked_store_unless_full";
}

void print_launch_word(const Scope& launch, const std::string& result, const std::string& type,
                       std::size_t word) {
  launch.print("memory.ll#launch_word", {{"name", result}, {"type", type}, {"word", word}});
}

void print_load(Scope& scope, const std::string& result, const Buffer& buffer, Ref offset) {
  if (const std::optional<std::int64_t> step = known_step(scope, offset); step == -1 || step == 2) {
    return scope.print(step == -1 ? "memory.ll#load_backwards" : "memory.ll#load_alternate", {},
                       stepping_slots(scope, result, buffer, offset));
  }
  access_elements(scope, result, buffer, offset).read(scope, result);
}

void print_load_bits(const Scope& vector, Ref ref) {
  const Instruction& load = vector.kernel()[ref];
  const std::string result = vector.name(ref);
  const Access access =
      access_bits(vector, result, vector.kernel().buffers[load.immediate], load.operands[0]);
  access.read(vector, result + ".bits");
  vector.define(result, "bitcast {} {}.bits to <{} x i1>", access.vector, result, vector.lanes());
}

void print_store(Scope& scope, const std::string& name, const Store& store,
                 const std::string& value) {
  const Buffer& buffer = scope.kernel().buffers[store.buffer];
  if (!store.packed) return store_elements(scope, name, buffer, store.offset, value);

  // The spare bits of a row's last byte are written as 0.
  const int lanes = scope.lanes();
  const std::string& active = scope.cursor().active;
  const std::string inside = active.empty() ? value : name + ".inside";
  if (!active.empty()) scope.define(inside, "and <{} x i1> {}, {}", lanes, value, active);
  scope.define(name + ".bits", "bitcast <{} x i1> {} to <{} x i8>", lanes, inside, lanes / 8);
  access_bits(scope, name, buffer, store.offset).write(scope, name + ".bits");
}

}  // namespace dropjit::jit::cpu
