/* Multiple-choice files, in the layouts that the usual benchmarks are published in. */
#include "nn/choices.h"

#include "io/decode.h"
#include "io/json_reader.h"

#include <ctype.h>

/* One record as text. The prompts are all the same, except in WinoGrande. */
typedef struct {
    lathe_strings prompts, choices;
    lathe_strings labels; /* the file's own names for the choices, if it has any */
    int first;            /* the number by which an answer names the first choice */
} wording;

/* The first of these keys that the record has. */
static const lathe_json *field(const lathe_json *record, const char *keys) {
    lathe_strings names = lathe_split(keys, ',');
    const lathe_json *found = NULL;
    for (size_t i = 0; i < names.count && (!found || found->kind == LATHE_JSON_NULL); i++)
        found = lathe_json_get(record, names.items[i]);
    lathe_strings_free(&names);
    return lathe_json_is(found, LATHE_JSON_NULL) ? NULL : found;
}

static void add_plain(lathe_strings *list, const lathe_json *value) {
    if (value && value->kind != LATHE_JSON_NULL && value->kind < LATHE_JSON_ARRAY)
        lathe_strings_take(list, lathe_json_plain(value, 0));
    else
        lathe_strings_add(list, "");
}

/* A list of texts or of {label, text}; or {text: [...], label: [...]}; or {label: text, ...}. */
static void add_listed(wording *words, const lathe_json *list) {
    const lathe_json *texts = lathe_json_get(list, "text");
    LATHE_JSON_EACH (label, lathe_json_get(list, "label"))
        add_plain(&words->labels, label);
    LATHE_JSON_EACH (item, texts ? texts : list) {
        bool object = lathe_json_is(item, LATHE_JSON_OBJECT);
        add_plain(&words->choices, object ? lathe_json_get(item, "text") : item);
        if (object)
            add_plain(&words->labels, lathe_json_get(item, "label"));
        else if (item->key)
            lathe_strings_add(&words->labels, item->key);
    }
}

static bool add_numbered(wording *words, const lathe_json *record, const char *stem) {
    for (bool more = true; more;) {
        char *key = lathe_format("%s%zu", stem, words->choices.count + 1);
        more = lathe_json_get(record, key);
        if (more)
            add_plain(&words->choices, lathe_json_get(record, key));
        free(key);
    }
    return words->choices.count;
}

/* WinoGrande: each option fills the blank, and the rest of the sentence is what is scored. */
static bool word_blank(const lathe_json *record, wording *words) {
    const char *sentence = lathe_json_get_text(record, "sentence", "");
    const char *blank = strchr(sentence, '_');
    if (!blank || !add_numbered(words, record, "option"))
        return false;
    words->first = 1;
    for (size_t i = 0; i < words->choices.count; i++) {
        lathe_strings_take(&words->prompts, lathe_format("%.*s%s", (int)(blank - sentence),
                                                         sentence, words->choices.items[i]));
        lathe_replace(&words->choices.items[i], blank + 1);
    }
    return true;
}

static char *prompt_of(const lathe_json *record) {
    const char *ready = lathe_json_to_text(field(record, "prompt,query,ctx,question_stem"), NULL);
    const char *passage = lathe_json_to_text(field(record, "passage,context"), NULL);
    const lathe_json *asked = field(record, "question,goal");
    const char *question = lathe_json_to_text(asked, lathe_json_get_text(asked, "stem", NULL));
    const char *activity = lathe_json_get_text(record, "activity_label", NULL);
    if (ready)
        return activity ? lathe_format("%s: %s", activity, ready) : lathe_copy(ready);
    if (!question)
        return lathe_copy(passage);
    return lathe_format("%s%sQuestion: %s\nAnswer:", passage ? passage : "", passage ? "\n" : "",
                        question);
}

static const lathe_json *answer_of(const lathe_json *record) {
    return field(record, "gold,answerKey,label,answer_index,answer,target");
}

static bool word(const lathe_json *record, wording *words, lathe_error *error) {
    if (word_blank(record, words))
        return true;
    const lathe_json *list = field(record, "choices,endings,options");
    list = list ? list : lathe_json_get(lathe_json_get(record, "question"), "choices");
    if (list) {
        add_listed(words, list);
    } else if (!add_numbered(words, record, "sol") &&
               lathe_json_is(answer_of(record), LATHE_JSON_BOOL)) {
        words->choices = lathe_split("no,yes", ',');
        words->labels = lathe_split("false,true", ',');
    }
    char *prompt = prompt_of(record);
    if (!prompt)
        return lathe_refuse(error, "a question needs a \"prompt\", \"question\" or \"ctx\" text");
    for (size_t i = 0; i < words->choices.count; i++)
        lathe_strings_add(&words->prompts, prompt);
    free(prompt);
    return true;
}

/* A number is a position. Text is a label, else a choice itself, else a position or its letter. */
static long position_of(const lathe_json *answer, const char *text, const wording *words) {
    long found = lathe_strings_find(&words->labels, text);
    if (found < 0 && answer->kind != LATHE_JSON_NUMBER)
        found = lathe_strings_find(&words->choices, text);
    if (found >= 0 || !*text)
        return found;
    if (isalpha((unsigned char)text[0]) && !text[1])
        return toupper((unsigned char)text[0]) - 'A';
    return text[strspn(text, "0123456789")] ? -1 : strtol(text, NULL, 10) - words->first;
}

static bool find_answer(const lathe_json *record, const wording *words, size_t *position,
                        lathe_error *error) {
    const lathe_json *answer = answer_of(record);
    if (words->choices.count < 2)
        return lathe_refuse(error, "a question needs a list of two or more \"choices\"");
    if (!answer)
        return lathe_refuse(error, "a question needs its \"answer\" or \"label\"");
    char *text = lathe_json_plain(answer, 0);
    *position = (size_t)position_of(answer, text, words);
    bool ok = *position < words->choices.count ||
              lathe_refuse(error, "the answer '%s' is none of the %zu choices, which count from %d",
                           text, words->choices.count, words->first);
    free(text);
    return ok;
}

typedef struct {
    const lathe_tokenizer *tokenizer;
    const lathe_lm_design *design;
    lathe_questions *questions;
} reading;

/* Blanks at the prompt's end belong to the choice, as they would in running text. The two are
 * encoded as one, and the choice is what follows the tokens that the prompt has by itself. */
static bool encode(const reading *in, const char *prompt, const char *text,
                   lathe_scored_choice *choice, lathe_error *error) {
    size_t size = strlen(prompt), bare = size;
    while (bare && isspace((unsigned char)prompt[bare - 1]))
        bare--;
    bool joined = bare < size || !size || isspace((unsigned char)*text);
    char *whole = lathe_format("%s%s%s", prompt, joined ? "" : " ", text);
    lathe_tokens alone = {0}, *tokens = &choice->tokens;
    if (!bare) {
        int32_t start = in->design->bos >= 0 ? in->design->bos : in->design->ends[0];
        lathe_tokens_add(&alone, start);
        lathe_tokens_add(tokens, start);
    }
    bool ok = lathe_tokenizer_encode(in->tokenizer, prompt, bare, &alone, error) &&
              lathe_tokenizer_encode(in->tokenizer, whole, strlen(whole), tokens, error);
    size_t shared = 1;
    while (shared < alone.count && shared < tokens->count &&
           alone.ids[shared] == tokens->ids[shared])
        shared++;
    lathe_tokens_free(&alone);
    free(whole);
    for (const char *c = text; *c; c++)
        choice->characters += (*c & 0xc0) != 0x80;
    size_t context = (size_t)in->design->context;
    size_t cut = tokens->count > context ? tokens->count - context : 0;
    if (!ok || !*text || shared >= tokens->count)
        return lathe_refuse(error, "a choice is empty");
    if (cut >= shared)
        return lathe_refuse(error, "a choice of %zu tokens does not fit the model's context of %zu",
                            tokens->count - shared, context);
    tokens->count -= cut;
    memmove(tokens->ids, tokens->ids + cut, tokens->count * sizeof *tokens->ids);
    choice->prompt = (int64_t)(shared - cut);
    return true;
}

static bool add_question(const reading *in, const lathe_json *record, lathe_error *error) {
    wording words = {0};
    lathe_choice_question *question = LATHE_PUSH(in->questions->items, in->questions->count);
    bool ok = word(record, &words, error) && find_answer(record, &words, &question->answer, error);
    for (size_t i = 0; ok && i < words.choices.count; i++)
        ok = encode(in, words.prompts.items[i], words.choices.items[i],
                    LATHE_PUSH(question->choices, question->count), error);
    lathe_strings_free(&words.prompts);
    lathe_strings_free(&words.choices);
    lathe_strings_free(&words.labels);
    return ok;
}

static bool skip_blanks(lathe_json_reader *reader) {
    while (reader->at < reader->end && isspace((unsigned char)*reader->at))
        reader->at++;
    return reader->at < reader->end;
}

static bool read_records(const reading *in, const lathe_contents *text, lathe_error *error) {
    lathe_json_reader reader = {text->bytes, text->bytes, .end = text->bytes + text->size};
    bool array = skip_blanks(&reader) && *reader.at == '[' && lathe_json_enter(&reader, '[');
    bool ok = true;
    while (ok && (!array || lathe_json_next(&reader, ']')) && skip_blanks(&reader)) {
        const char *start = reader.at;
        lathe_json *record = lathe_json_read(&reader);
        ok = record && add_question(in, record, error);
        if (record && !ok) {
            size_t line = 1;
            for (const char *c = text->bytes; c < start; c++)
                line += *c == '\n';
            lathe_error_at(error, "line %zu", line);
        }
        lathe_json_free(record);
    }
    lathe_buffer_free(&reader.key);
    if (reader.error.code)
        return lathe_fail_from(error, &reader.error);
    if (ok && array && skip_blanks(&reader))
        return lathe_refuse(error, "there is more after its JSON array");
    return ok && (in->questions->count || lathe_refuse(error, "it holds no questions"));
}

lathe_questions *lathe_questions_read(const char *path, const lathe_tokenizer *tokenizer,
                                      const lathe_lm_design *design, lathe_error *error) {
    reading in = {tokenizer, design, LATHE_NEW(lathe_questions)};
    lathe_contents text = {0};
    bool ok = lathe_read_text(&text, path, NULL, error) &&
              (read_records(&in, &text, error) || lathe_error_at(error, "choices: %s", path));
    lathe_contents_free(&text);
    if (ok)
        return in.questions;
    lathe_questions_free(in.questions);
    return NULL;
}

void lathe_questions_free(lathe_questions *questions) {
    for (size_t i = 0; questions && i < questions->count; i++) {
        for (size_t j = 0; j < questions->items[i].count; j++)
            lathe_tokens_free(&questions->items[i].choices[j].tokens);
        free(questions->items[i].choices);
    }
    if (questions)
        free(questions->items);
    free(questions);
}
