#include "store/training_log.hpp"

#include <cmath>
#include <fstream>
#include <sstream>

#include "tomnn/text.hpp"

namespace tomnn::host {

namespace {

const std::string by_split_key = "validation_accuracy/", scalar_key = "model/";

template <class Point, class Read>
std::vector<Point> parse_lines(std::string_view lines, const Read& read) {
    std::vector<Point> points;
    for (const std::string_view line : split_text(lines, '\n')) {
        if (line.empty()) continue;
        try {
            points.push_back(read(Json::parse(line)));
        } catch (const Json::exception&) {
            continue;
        }
    }
    return points;
}

template <class Parse>
auto read_until(const fs::path& file, std::int64_t last_step, const Parse& parse) {
    std::ostringstream text;  // a copy, since a live run may cut the file short
    text << std::ifstream(file).rdbuf();
    auto points = parse(text.view());
    std::erase_if(points, [&](const auto& point) { return point.step > last_step; });
    return points;
}

}  // namespace

std::vector<std::pair<std::string, double>> CurvePoint::values() const {
    std::vector<std::pair<std::string, double>> all{
        {"loss", loss}, {"learning_rate", learning_rate}, {"gradient_norm", gradient_norm}};
    if (validation_accuracy) all.emplace_back("validation_accuracy", *validation_accuracy);
    if (validation_loss) all.emplace_back("validation_loss", *validation_loss);
    for (const auto& [split, accuracy] : by_split) all.emplace_back(by_split_key + split, accuracy);
    for (const auto& [name, value] : scalars) all.emplace_back(scalar_key + name, value);
    return all;
}

std::string line_of(const CurvePoint& point) {
    Json line{{"step", point.step}};
    for (const auto& [key, value] : point.values()) line[key] = value;
    return dump(line) + "\n";
}

std::string line_of(const HistoryPoint& point) { return dump(point) + "\n"; }

Curve parse_curve(std::string_view lines) {
    return parse_lines<CurvePoint>(lines, [](const Json& line) {
        const auto number = [&](const char* key) {  // JSON has null for NaN
            return line.at(key).is_null() ? std::nan("") : line.at(key).get<double>();
        };
        const auto optional = [&](const char* key) {
            return line.contains(key) ? std::optional(number(key)) : std::nullopt;
        };
        CurvePoint point{line.at("step"),
                         number("loss"),
                         number("learning_rate"),
                         number("gradient_norm"),
                         optional("validation_accuracy"),
                         optional("validation_loss")};
        for (const auto& [key, value] : line.items()) {
            if (key.starts_with(by_split_key))
                point.by_split[key.substr(by_split_key.size())] = value;
            if (key.starts_with(scalar_key))
                point.scalars[key.substr(scalar_key.size())] = number(key.c_str());
        }
        return point;
    });
}

std::vector<HistoryPoint> parse_history(std::string_view lines) {
    return parse_lines<HistoryPoint>(lines,
                                     [](const Json& line) { return line.get<HistoryPoint>(); });
}

Curve stored_curve(const RunFolder& run, std::int64_t last_step) {
    return read_until(run.curve(), last_step, parse_curve);
}

std::vector<HistoryPoint> stored_history(const RunFolder& run, std::int64_t last_step) {
    return read_until(run.history(), last_step, parse_history);
}

std::optional<std::int64_t> mastered_at(const Curve& curve, double mastery) {
    for (const CurvePoint& point : curve) {
        if (point.validation_accuracy >= mastery) return point.step;
    }
    return std::nullopt;
}

}  // namespace tomnn::host
