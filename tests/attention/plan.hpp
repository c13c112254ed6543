#pragma once

// Reads figures from the text of a plan.

#include <cstdint>
#include <string>

namespace reference::attention {

/// The number after the first `label` that follows `kernel`. It throws if there is none.
inline std::int64_t number_after(const std::string& text, const std::string& kernel,
                                 const std::string& label) {
  const std::string rest = text.substr(text.find(kernel));
  return std::stoll(rest.substr(rest.find(label)).substr(label.size()));
}

}  // namespace reference::attention
