#include "python/native/settings.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "array/layout.hpp"
#include "codec/error.hpp"
#include "codec/lattice/plan.hpp"
#include "hdf5/filter_words.hpp"

namespace nb = nanobind;

namespace h5warp {
namespace {

struct NamedParameter {
  enum Form : uint8_t { kReal, kUnsigned, kSigned };

  const char* name;  // That of the argument of h5warp.Filter or h5warp.Zfp.
  Form form;
  int64_t widest = 0;  // For a limit that may be left out.
};

struct NamedMode {
  Mode mode;
  std::string name;  // As `h5warp info --json` has it.
  std::vector<NamedParameter> parameters;
};

const std::vector<NamedMode>& named_modes() {
  using enum NamedParameter::Form;
  static const std::vector<NamedMode> kModes{
      {Mode::lossless, "lossless", {}},
      {Mode::tolerance, "tolerance", {{"tolerance", kReal}}},
      {Mode::keep_bits, "keepbits", {{"keepbits", kUnsigned}}},
      {Mode::zfp_rate, "zfp-rate", {{"rate", kReal}}},
      {Mode::zfp_precision, "zfp-precision", {{"precision", kUnsigned}}},
      {Mode::zfp_accuracy, "zfp-accuracy", {{"accuracy", kReal}}},
      {Mode::zfp_expert,
       "zfp-expert",
       {{"minbits", kUnsigned, 1},
        {"maxbits", kUnsigned, kZfpMaxBits},
        {"maxprec", kUnsigned, kZfpMaxPrecision},
        {"minexp", kSigned, kZfpMinExponent}}},
      {Mode::zfp_reversible, "zfp-reversible", {}},
  };
  return kModes;
}

template <class Key>
const NamedMode& mode_with(Key NamedMode::* member, const Key& key) {
  const auto found = std::ranges::find(named_modes(), key, member);
  if (found == named_modes().end()) throw Error("internal error: the package has no name for a mode");
  return *found;
}

void append_real(Words& words, nb::handle value) {
  for (const uint32_t word : words_from_double(static_cast<double>(nb::float_(value)))) words.push_back(word);
}

void append_integer(Words& words, const NamedParameter& parameter, nb::handle value) {
  const auto integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) throw nb::python_error();
  int64_t number = 0;
  const bool fits = nb::try_cast(integer, number) &&
                    (parameter.form == NamedParameter::kSigned ? std::in_range<int32_t>(number)
                                                               : std::in_range<uint32_t>(number));
  if (!fits) throw Error(std::string(parameter.name) + " is out of range: " + nb::str(value).c_str());
  words.push_back(static_cast<uint32_t>(number));
}

Words words_for(const std::string& name, const nb::dict& arguments, nb::handle keep, bool integers,
                bool compact) {
  const NamedMode& named = mode_with(&NamedMode::name, name);
  Words words{static_cast<uint32_t>(named.mode) + (compact ? kCompact : 0)};
  for (const NamedParameter& parameter : named.parameters) {
    const nb::object value = arguments.attr("get")(parameter.name, parameter.widest);
    if (parameter.form == NamedParameter::kReal) {
      append_real(words, value);
    } else {
      append_integer(words, parameter, value);
    }
  }
  if (is_lossy(named.mode)) {  // Any other keeps every value as it is.
    if (!keep.is_none()) append_real(words, keep);
    if (integers) words[0] += kIntegersToo;
  }
  parse_settings(words);
  return words;
}

bool has_compact_coding(const Settings& settings) {
  Words words{static_cast<uint32_t>(settings.mode) + kCompact};
  std::copy_n(settings.parameters.begin(), parameter_count(settings.mode), std::back_inserter(words));
  try {
    return parse_settings(words).is_compact;
  } catch (const Error&) {
    return false;
  }
}

Words recoded(Words words, bool compact) {
  const Settings settings = parse_settings(words);
  if (settings.is_compact == compact || !has_compact_coding(settings)) return words;
  if (words.empty()) words.push_back(static_cast<uint32_t>(settings.mode));
  words[0] = compact ? words[0] + kCompact : words[0] - kCompact;
  return words;
}

nb::dict parameters_of(const Settings& settings) {
  nb::dict parameters;
  size_t at = 0;
  for (const NamedParameter& parameter : mode_with(&NamedMode::mode, settings.mode).parameters) {
    const uint32_t word = settings.parameters.at(at++);
    if (parameter.form == NamedParameter::kReal) {
      parameters[parameter.name] = double_from_words(word, settings.parameters.at(at++));
    } else if (parameter.form == NamedParameter::kSigned) {
      parameters[parameter.name] = static_cast<int32_t>(word);
    } else {
      parameters[parameter.name] = word;
    }
  }
  return parameters;
}

// The fields of the package's Mode, for the user's words. A type that they do not suit has another mode.
nb::tuple mode_fields(const Words& words, std::optional<Mode> in_effect) {
  Settings settings = parse_settings(words);
  if (in_effect && in_effect != settings.mode)
    settings = {.mode = *in_effect, .is_compact = settings.is_compact, .keep = {}};
  return nb::make_tuple(mode_with(&NamedMode::mode, settings.mode).name, parameters_of(settings),
                        settings.keep, is_lossy(settings.mode), settings.is_compact,
                        has_compact_coding(settings), nb::tuple(nb::cast(words)));
}

}  // namespace

void bind_settings(nb::module_& module) {
  module.attr("HUGE_FILLS") = nb::tuple(nb::cast(lattice::kHugeFills));
  module.attr("PLAUSIBLE_FILLS") = nb::tuple(nb::cast(lattice::kPlausibleFills));
  module.def("check_settings", [](const Words& words) { parse_settings(words); });
  module.def("words_for", &words_for, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("recoded", &recoded);
  module.def("mode_asked", [](const Words& words) { return mode_fields(words, std::nullopt); });
  // From a dataset's stored words. If they are only the user's, HDF5 has shown the filter no type.
  module.def("mode_in_effect", [](const Words& words) {
    const auto stored = hdf5::FilterWords::from_stored(words);
    return stored ? mode_fields(stored->user, stored->spec().mode) : mode_fields({}, std::nullopt);
  });
  module.def("name_of_mode_in",
             [](const ArrayLayout& layout) { return mode_with(&NamedMode::mode, layout.spec.mode).name; });
}

}  // namespace h5warp
