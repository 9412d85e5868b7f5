#pragma once

// From a path to the texts behind it: those of a file, a folder, a glob or an archive.

#include <string>
#include <vector>

#include "tomnn/task.hpp"

namespace data_file {

/// Of all that one path stands for, once it is unpacked.
inline constexpr std::size_t max_file_bytes = std::size_t{1} << 30;

struct Document {
    std::string name;  ///< its path, which may go on inside an archive or a workbook
    std::string text;
    std::string format = "auto";  ///< known for what was a sheet or a table
};

/// A path that stands for several files gives only those that may hold questions or their answers.
/// Whatever is packed goes through tomnn_unpack.py.
std::vector<Document> documents_at(const std::string& path, const tomnn::TaskSetup& setup);

/// Their names without the folders that all share, and without their endings.
std::vector<std::string> short_names(const std::vector<Document>& documents);

/// An InputError about `option` if the documents' names say that they are of different splits.
void require_one_split(const std::vector<Document>& documents, const std::string& path,
                       const std::string& option);

}  // namespace data_file
