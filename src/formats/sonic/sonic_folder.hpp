#pragma once

#include <string>
#include <vector>

#include "formats/config/capture.hpp"
#include "formats/config/model.hpp"

namespace nodrop::configs {

// The SONiC files of one folder. A whole switch has its ports or its name. The other files add to each, or make one
// switch together.
class SonicFolder {
 public:
  // Returns whether the capture is SONiC's.
  bool add(const Capture& capture);

  std::size_t switch_count() const { return whole_.empty() && !fragments_.empty() ? 1 : whole_.size(); }
  // Throws InputError.
  SwitchConfig read(std::size_t index, const std::string& folder, std::size_t files_in_import) const;

 private:
  std::vector<Capture> whole_;
  std::vector<Capture> fragments_;
};

}  // namespace nodrop::configs
