#pragma once

#include "tomnn/options.hpp"

namespace data_file {

inline tomnn::Options options() {
    using tomnn::Option;
    return {
        Option::path("train", "Questions to train on: a file, a folder or a glob.")
            .or_file_set("answers_suffix"),
        Option::path("validation", "Questions that may steer training.")
            .or_file_set("answers_suffix"),
        Option::number("validation_share", 0,
                       "The share of train that becomes validation, in whole stories.")
            .range(0, 0.9),
        Option::paths("test",
                      "Files, folders or globs to test on. Each is a split, and gives it its name.")
            .or_file_set("answers_suffix"),
        Option::text("format", "auto",
                     "The format of the files. auto tells it from their content. babi is also "
                     "ToMi's format.")
            .one_of({"auto", "jsonl", "json", "csv", "babi", "hi_tom"}),
        Option::text("context_field", "context",
                     "The field with the story; \"\" if there is none."),
        Option::text("prompt_field", "prompt", "The field with the question."),
        Option::text("answer_field", "answer", "The field with the answer."),
        Option::text("choices_field", "choices",
                     "The field with the choices, or a list of fields with one each. Without "
                     "it they are all known answers, or none if answers are sequences.")
            .or_list(),
        Option::text("answer_is", "text",
                     "What the answer field holds: the answer itself, the index of a choice "
                     "from 0, its number from 1, or its letter.")
            .one_of({"text", "index", "number", "letter"}),
        Option::text("answer_pattern", "",
                     "A regular expression for the part of the answer that counts: its first "
                     "group, in its last match."),
        Option::text("answers_suffix", "",
                     "The answers are the lines of a twin file, which has this in place of the "
                     "file's ending."),
        Option::text("questions_field", "",
                     "The field with a list of questions, if a record has several."),
        Option::text(
            "line_pattern", "",
            "A regular expression that each line matches. Its named groups are the fields."),
        Option::texts("tag_fields", {},
                      "Fields that become slices, besides those in a \"tags\" object."),
        Option::texts("where", {},
                      "Only questions with these tags are read, as in \"order=2\". Values of one "
                      "tag are alternatives."),
        Option::text("cluster_tag", "", "Intervals are clustered by this tag; \"\" for by story."),
        Option::text("header", "auto",
                     "The header of a csv file. auto takes the line that names the fields, or "
                     "no header if the fields are given as numbers.")
            .one_of({"auto", "first_row", "none"}),
        Option::text("separator", "auto", "The character between the cells of a csv file.")
            .one_of({"auto", "comma", "semicolon", "tab", "bar"}),
        Option::flag("case_sensitive", false,
                     "Labels that differ only in letter case are different labels.")};
}

}  // namespace data_file
