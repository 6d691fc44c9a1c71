// Runs the library's AVX-VNNI and AMX code on a CPU that has only AVX2, since QEMU has neither.
//
// It stands in for the library's `cpu_has`. Each instruction that the CPU lacks then raises SIGILL,
// and is decoded and carried out here, as Intel's manual defines it. A CPU that has them runs them.
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "platform/cpu.h"

bool lite::cpu_has(CpuFeature feature) {
  if (feature == CpuFeature::kAmx) syscall(SYS_arch_prctl, 0x1023, 18);
  return feature == CpuFeature::kAvx2 || feature == CpuFeature::kAvxVnni ||
         feature == CpuFeature::kAmx;
}

namespace {

void require(bool holds, const char* rule) {
  if (!holds) std::fprintf(stderr, "%s\n", rule), std::abort();
}

union Row {
  uint8_t bytes[64];
  int8_t signed_bytes[64];
  int16_t shorts[32];
  uint32_t words[16];
  float floats[16];
};

uint32_t quad_product(const Row& inputs, int at, const Row& weights, int column) {
  uint32_t sum = 0;
  for (int i = 0; i < 4; ++i)
    sum += inputs.bytes[4 * at + i] * weights.signed_bytes[4 * column + i];
  return sum;
}

float bfloat_at(const Row& row, int index) {
  Row wide;
  wide.words[0] = uint32_t(uint16_t(row.shorts[index])) << 16;
  return wide.floats[0];
}

// The vector registers, as XSAVE leaves them. A half that is all zeros may be marked absent.
struct Vectors {
  static constexpr int kHalves[] = {160, 576}, kMarks = 512;
  char* state;

  Row get(int number) const {
    Row x{};
    for (int half : {0, 1}) {
      if (state[kMarks] & 2 << half)
        std::memcpy(x.bytes + 16 * half, state + kHalves[half] + 16 * number, 16);
    }
    return x;
  }
  void set(int number, const Row& x) const {
    for (int half : {0, 1}) {
      if (!(state[kMarks] & 2 << half)) std::memset(state + kHalves[half], 0, 256);
      state[kMarks] |= 2 << half;
      std::memcpy(state + kHalves[half] + 16 * number, x.bytes + 16 * half, 16);
    }
  }
};

struct Tile {
  int rows, row_bytes;
  Row data[16];
};
thread_local Tile tiles[8];

Tile& configured(int number) {
  require(number < 8 && tiles[number].rows, "a tile is used with no shape");
  return tiles[number];
}

void configure(const uint8_t* shapes) {
  require(shapes[0] == 1, "there is only palette 1");
  for (int i = 1; i < 64; ++i) {
    require(!shapes[i] || (i >= 16 && i < 32) || (i >= 48 && i < 56), "a reserved byte is set");
  }
  for (int i = 0; i < 8; ++i) {
    const Tile& tile =
        tiles[i] = {shapes[48 + i], shapes[16 + 2 * i] | shapes[17 + 2 * i] << 8, {}};
    require(tile.rows <= 16 && tile.row_bytes <= 64 && !tile.rows == !tile.row_bytes, "bad shape");
  }
}

void multiply(Tile& c, const Tile& a, const Tile& b, bool is_bfloat) {
  require(&c != &a && &c != &b && &a != &b, "a product's tiles must differ");
  require(c.rows == a.rows && c.row_bytes == b.row_bytes && a.row_bytes == 4 * b.rows, "misfit");
  for (int m = 0; m < c.rows; ++m) {
    for (int n = 0; n < c.row_bytes / 4; ++n) {
      float halves[2] = {};
      for (int k = 0; k < b.rows; ++k) {
        if (!is_bfloat) c.data[m].words[n] += quad_product(a.data[m], k, b.data[k], n);
        for (int i = 0; i < 2 * is_bfloat; ++i) {
          halves[i] += bfloat_at(a.data[m], 2 * k + i) * bfloat_at(b.data[k], 2 * n + i);
        }
      }
      if (is_bfloat) c.data[m].floats[n] += halves[0] + halves[1];
    }
  }
}

// One with a three-byte VEX prefix, from the map 0F38.
struct Instruction {
  enum Prefix { kNone, k66, kF3, kF2 };
  int opcode, prefix, target, vex_source, rm_source, length = 5;
  bool is_wide, has_address;
  char* address = nullptr;
  int64_t stride = 0;

  explicit Instruction(const greg_t* integers) {
    static constexpr int kOrder[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                     REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15};
    const auto code = reinterpret_cast<const uint8_t*>(integers[REG_RIP]);
    require(code[0] == 0xc4 && (code[1] & 31) == 2 && !(code[2] & 0x80), "another encoding");
    const int high = ~code[1], mode = code[4] >> 6;
    opcode = code[3], prefix = code[2] & 3, is_wide = code[2] & 4, has_address = mode != 3;
    target = (code[4] >> 3 & 7) | (high >> 4 & 8), vex_source = ~code[2] >> 3 & 15;
    rm_source = (code[4] & 7) | (high >> 2 & 8);
    if (!has_address) return;
    int base = rm_source;
    if (base % 8 == 4) {
      const int scaled = code[length++], index = (scaled >> 3 & 7) | (high >> 3 & 8);
      base = (scaled & 7) | (base & 8);
      if (index != 4) stride = integers[kOrder[index]] << (scaled >> 6);
    }
    require(mode || base % 8 != 5, "an address with no base");
    int32_t offset = mode == 1 ? int8_t(code[length++]) : 0;
    if (mode == 2) std::memcpy(&offset, code + length, 4), length += 4;
    address = reinterpret_cast<char*>(integers[kOrder[base]] + offset);
  }
  bool is(int own_opcode, Prefix own) const { return opcode == own_opcode && prefix == own; }
};

void carry_out(const Instruction& x, const Vectors& vectors) {
  using P = Instruction;
  if (x.is(0x50, P::k66) || x.is(0x52, P::k66)) {
    require(x.is_wide && !x.has_address, "another form of a dot product");
    Row sums = vectors.get(x.target);
    const Row a = vectors.get(x.vex_source), b = vectors.get(x.rm_source);
    for (int i = 0; i < 8; ++i) {
      const uint32_t pairs = uint32_t(a.shorts[2 * i] * b.shorts[2 * i]) +
                             uint32_t(a.shorts[2 * i + 1] * b.shorts[2 * i + 1]);
      sums.words[i] += x.opcode == 0x50 ? quad_product(a, i, b, i) : pairs;
    }
    vectors.set(x.target, sums);
  } else if (x.is(0x49, P::kNone)) {
    x.has_address ? configure(reinterpret_cast<uint8_t*>(x.address + x.stride))
                  : void(std::memset(tiles, 0, sizeof tiles));
  } else if (x.is(0x49, P::kF2)) {
    std::memset(configured(x.target).data, 0, sizeof(Tile::data));
  } else if (x.is(0x4b, P::kF2) || x.is(0x4b, P::kF3)) {
    Tile& tile = configured(x.target);
    for (int row = 0; row < tile.rows; ++row) {
      void *own = &tile.data[row], *memory = x.address + row * x.stride;
      const bool loads = x.prefix == P::kF2;
      std::memcpy(loads ? own : memory, loads ? memory : own, tile.row_bytes);
    }
  } else {
    require(x.is(0x5e, P::k66) || x.is(0x5c, P::kF3), "an instruction that has no model");
    multiply(configured(x.target), configured(x.rm_source), configured(x.vex_source),
             x.opcode == 0x5c);
  }
}

// It prints the opcodes that it has met as the program ends.
struct Model {
  static inline bool was_met[256];

  Model() {
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
      mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
      const Instruction instruction(machine.gregs);
      carry_out(instruction, {reinterpret_cast<char*>(machine.fpregs)});
      was_met[instruction.opcode] = true;
      machine.gregs[REG_RIP] += instruction.length;
    };
    sigaction(SIGILL, &action, nullptr);
  }
  ~Model() {
    for (int opcode = 0; opcode < 256; ++opcode) {
      if (was_met[opcode]) std::fprintf(stderr, "%x ", opcode);
    }
  }
} model;

}  // namespace
