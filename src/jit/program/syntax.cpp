#include "jit/program/syntax.hpp"

#include "jit/text/format.hpp"
#include "jit/text/words.hpp"

namespace dropjit::jit {

const Form* find_form(std::string_view name) {
  const Form* form = Form::first();
  while (form != nullptr && form->primitive.name != name) form = form->next();
  return form;
}

std::vector<Field> fields_of(const Form& form) {
  std::vector<Field> fields;
  Field::Place place = Field::Place::dim;
  std::size_t index = 0;
  for (const std::string_view name : split(form.attributes, " ")) {
    if (name.ends_with("[]")) {
      fields.push_back({name.substr(0, name.size() - 2), Field::Place::all_dims});
      place = Field::Place::word;
    } else {
      fields.push_back({name, place, index++});
    }
  }
  return fields;
}

std::string spelling_of(DType dtype) { return dtype == DType::uint64 ? "key" : to_string(dtype); }

std::string spelling_of(const Type& type) {
  return text("{} {}", spelling_of(type.dtype), type.weak ? "number" : to_string(type.shape));
}

}  // namespace dropjit::jit
