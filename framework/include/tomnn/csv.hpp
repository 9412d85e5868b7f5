#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tomnn {

struct CsvRecord {
    std::int64_t line;  ///< where the record starts, from 1
    std::vector<std::string> fields;
};

/// Calls `visit` on each record (RFC 4180) until it returns false. A quote that never closes is
/// an InputError that names `source` and the line.
void read_csv(std::string_view text, char separator, const std::string& source,
              const std::function<bool(CsvRecord&)>& visit);

/// `text` as one field: quoted where needed, and behind a "'" where a spreadsheet would take it
/// for a formula.
std::string csv_field(std::string_view text);

}  // namespace tomnn
