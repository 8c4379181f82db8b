#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/json.hpp"
#include "core/outputs.hpp"
#include "core/result_version.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "fabric/describe.hpp"
#include "formats/format.hpp"
#include "scenario/scenario.hpp"

namespace nodrop {
namespace {

int import_files(const Arguments& arguments) {
  const std::string output = arguments.text("--output");
  const Imported imported =
      find_importer(arguments.value("FORMAT"))
          .read({arguments.all("PATH"), file_name(output), arguments.all("--assume"), path_beside(output, ".")});
  const Fabric fabric = build_fabric(make_scenario(parse_toml(imported.scenario, output), output));

  Outputs outputs(arguments.has("--force"));
  outputs.write(output, imported.scenario);
  for (const NamedText& file : imported.beside) outputs.write(path_beside(output, file.name), file.text);
  outputs.commit();

  warn(imported.findings);
  print(arguments.has("--json")
            ? json_text(versioned(Value::table({{"scenario", output}, {"findings", to_value(imported.findings)}})))
            : fmt::format("Wrote {}: {}\n", printable(output), one_line(fabric)));
  return fine;
}

}  // namespace

Command import_command() {
  std::vector<std::string> formats, names;
  for (const Importer& importer : importers()) {
    formats.push_back(fmt::format("{}: {}", importer.name, importer.about));
    names.push_back(importer.name);
  }
  return {"import",
          "Make a scenario from another simulator's files or from switch configurations",
          {{.names = "FORMAT", .help = join(formats, "\n"), .required = true, .choices = names},
           {"PATH", "The files", Option::many, "", true},
           {"-o,--output", "The scenario to write", Option::one, "FILE", true},
           force_option(),
           {"--assume", "Give a value that the files do not", Option::many, "KEY=VALUE"},
           {"--json", "Print one JSON document", Option::flag}},
          import_files};
}

}  // namespace nodrop
