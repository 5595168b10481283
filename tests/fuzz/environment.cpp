#include "tests/fuzz/environment.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <stdexcept>

#include "codec/error.hpp"
#include "engine/options.hpp"
#include "platform/cpus.hpp"

namespace h5warp::fuzz {
namespace {

constexpr std::array kVariables{"H5WARP_BUFFERS", "H5WARP_DEVICE", "H5WARP_GDS",     "H5WARP_OTHER_FILTERS",
                                "H5WARP_POOL",    "H5WARP_SIMD",   "H5WARP_THREADS", "LOCAL_WORLD_SIZE"};

// With putenv, since setenv keeps every value that it was ever given.
void set_all_variables(const std::string& text) {
  static std::array<std::string, kVariables.size()> entries;
  for (size_t i = 0; i < entries.size(); ++i) {
    unsetenv(kVariables[i]);
    entries[i] = std::string(kVariables[i]) + "=" + text;
    putenv(entries[i].data());
  }
}

std::optional<uint64_t> plain_number(std::string_view digits) {
  uint64_t number = 0;
  for (const char digit : digits) {
    number = 10 * number + (digit - '0');
    if (digit < '0' || digit > '9' || number > INT_MAX) return std::nullopt;
  }
  return digits.empty() ? std::nullopt : std::optional(number);
}

// A minus sign before zero is let through.
std::optional<uint64_t> stated_number(std::string_view text) {
  return text.starts_with('-') && plain_number(text.substr(1)) == 0 ? 0 : plain_number(text);
}

std::optional<uint64_t> stated_size(std::string_view text) {
  uint64_t unit = 1;
  for (const char letter : {'K', 'M', 'G'}) {
    unit *= 1024;
    if (!text.ends_with(letter)) continue;
    const std::optional<uint64_t> number = stated_number(text.substr(0, text.size() - 1));
    return number ? std::optional(*number * unit) : std::nullopt;
  }
  return text == "0" ? std::optional<uint64_t>(0) : std::nullopt;
}

bool has_right_device(std::string_view text) {
  const std::optional<uint64_t> number =
      text.starts_with("cuda:") ? stated_number(text.substr(5)) : std::nullopt;
  const bool is_named = text.empty() || text == "auto" || text == "cpu" || text == "cuda";
  try {
    const int found = device_from_environment().number;
    return is_named ? found == -1 : number == static_cast<uint64_t>(found);
  } catch (const Error&) {
    return !is_named && !number;
  }
}

}  // namespace

void try_environment(std::span<const std::byte> input) {
  const std::string text(reinterpret_cast<const char*>(input.data()),
                         std::ranges::find(input, std::byte{}) - input.begin());
  set_all_variables(text);
  const CpuOptions cpu = cpu_options_from_environment();
  const uint64_t threads = stated_number(text).value_or(0);
  const bool is_right =
      cpu.threads == (threads != 0 ? lesser(threads, usable_cpus()) : usable_cpus()) &&
      is_supported(cpu.isa) && pool_bytes_from_environment() == stated_size(text) &&
      buffer_bytes_from_environment() == stated_size(text) &&
      (storage_from_environment() != Switch::automatic) == (text == "on" || text == "off") &&
      (decoding_from_environment() != Decoding::automatic) ==
          (text == "cpu" || text == "gpu" || text == "both") &&
      has_right_device(text);
  if (!is_right) throw std::logic_error("the environment is misread: " + text);
}

std::vector<Bytes> environment_seeds() {
  std::vector<Bytes> seeds;
  for (const std::string_view text :
       {"0", "3", "512M", "2147483647G", "auto", "both", "cuda:1", "off", "avx2"}) {
    const auto bytes = std::as_bytes(std::span(text));
    seeds.emplace_back(bytes.begin(), bytes.end());
  }
  return seeds;
}

}  // namespace h5warp::fuzz
