#pragma once

#include "json_text.hpp"
#include "readers.hpp"

namespace data_file {

inline constexpr std::size_t max_fields = 1024;

/// Makes items of the records of one file, whatever its format.
class ItemMaker {
  public:
    ItemMaker(const std::string& source, const Fields& fields) : source_(source), fields_(fields) {}

    /// `place` says where the record is. `line` is given where a record is a line, and is then its
    /// line in the twin too.
    void add(const Json& record, const std::string& place, std::size_t line = 0);
    /// Where choices have names or letters, and the answers of the whole file are those rather than
    /// the choices' text, each answer becomes the choice that it names.
    Items finish() &&;

  private:
    const std::string& source_;
    const Fields& fields_;
    Items items_;
    std::size_t records_ = 0;
};

}  // namespace data_file
