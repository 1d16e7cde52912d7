#include "methods/longest/template.h"

#include <ctype.h>

bool lathe_longest_template_make(lathe_longest_template *format, const char *name, bool bos,
                                 const lathe_tokenizer *tokenizer, const lathe_lm_design *design,
                                 lathe_error *error) {
    int32_t turn_end = lathe_tokenizer_id(tokenizer, "<|im_end|>");
    bool known = turn_end >= 0 && lathe_tokenizer_id(tokenizer, "<|im_start|>") >= 0;
    bool chatml = lathe_same(name, "chatml") || (known && lathe_same(name, "auto"));
    *format =
        (lathe_longest_template){tokenizer, chatml, bos ? design->bos : -1,
                                 design->end_count ? design->ends[0] : -1, chatml ? turn_end : -1};
    if (bos && design->bos < 0)
        return lathe_refuse(error, "bos: the model's config.json has no bos_token_id");
    return chatml || format->eos >= 0 ||
           lathe_refuse(error, "template: plain needs an eos_token_id in the model's config.json");
}

static void add_literal(lathe_buffer *out, const lathe_longest_template *format, int32_t id) {
    const char *token = id < 0 ? NULL : lathe_tokenizer_token(format->tokenizer, id);
    if (!token)
        return;
    lathe_buffer_add(out, "{{ ");
    lathe_json_write_string(out, token);
    lathe_buffer_add(out, " }}");
}

char *lathe_longest_template_jinja(const lathe_longest_template *format) {
    lathe_buffer out = {0};
    add_literal(&out, format, format->bos);
    lathe_buffer_add(&out, "{% for m in messages %}{% set text = m['content'] | trim %}");
    if (format->chatml) {
        lathe_buffer_add(&out, "{{ '<|im_start|>' + m['role'] + '\\n' + text + '<|im_end|>\\n' }}");
    } else {
        lathe_buffer_add(&out, "{% if m['role'] == 'assistant' %}{{ '### Response:\\n' + text }}");
        add_literal(&out, format, format->eos);
        lathe_buffer_add(&out, "{% else %}{{ '### ' + ('Instruction' if m['role'] == 'user' else "
                               "m['role'] | capitalize) + ':\\n' + text + '\\n\\n' }}{% endif %}");
    }
    lathe_buffer_format(&out,
                        "{%% endfor %%}{%% if add_generation_prompt %%}{{ '%s\\n' }}{%% endif %%}",
                        format->chatml ? "<|im_start|>assistant" : "### Response:");
    return lathe_buffer_take(&out);
}

typedef struct {
    const lathe_longest_template *format;
    lathe_longest_example example;
    size_t marked;
    lathe_error *error;
} encoder;

static void mark(encoder *self, bool supervised) {
    while (self->marked < self->example.tokens.count)
        *LATHE_PUSH(self->example.supervised, self->marked) = supervised;
}

static void add_token(encoder *self, int32_t id, bool supervised) {
    if (id >= 0)
        lathe_tokens_add(&self->example.tokens, id);
    mark(self, supervised);
}

/* Takes `text`. */
static void add_segment(encoder *self, char *text, bool supervised) {
    lathe_tokenizer_encode(self->format->tokenizer, text, strlen(text), &self->example.tokens,
                           self->error);
    mark(self, supervised);
    free(text);
}

static void open_answer(encoder *self) {
    add_segment(self,
                lathe_copy(self->format->chatml ? "<|im_start|>assistant\n" : "### Response:\n"),
                false);
}

static void add_other(encoder *self, const char *role, const char *text) {
    const char *heading = lathe_same(role, "user") ? "instruction" : role;
    add_segment(self,
                self->format->chatml
                    ? lathe_format("<|im_start|>%s\n%s<|im_end|>\n", role, text)
                    : lathe_format("### %c%s:\n%s\n\n", toupper((unsigned char)*heading),
                                   heading + 1, text),
                false);
}

static void add_answer(encoder *self, const char *text) {
    open_answer(self);
    if (self->format->chatml) {
        add_segment(self, lathe_format("%s<|im_end|>", text), true);
        add_segment(self, lathe_copy("\n"), false);
    } else {
        add_segment(self, lathe_copy(text), true);
        add_token(self, self->format->eos, true);
    }
}

static void free_example(lathe_longest_example *example) {
    lathe_tokens_free(&example->tokens);
    free(example->supervised);
}

bool lathe_longest_add_example(lathe_longest_examples *examples,
                               const lathe_longest_template *format,
                               const lathe_longest_record *record, int64_t seq_len,
                               lathe_error *error) {
    encoder self = {format, .error = error};
    add_token(&self, format->bos, false);
    for (size_t i = 0; i < record->turn_count; i++) {
        if (record->turns[i].answers)
            add_answer(&self, record->turns[i].text);
        else
            add_other(&self, record->turns[i].role, record->turns[i].text);
    }
    lathe_longest_example *example = &self.example;
    bool cut = false;
    for (size_t i = 0; i < self.marked; i++) {
        example->targets += example->supervised[i] && (int64_t)i < seq_len;
        cut = cut || (example->supervised[i] && (int64_t)i >= seq_len);
    }
    if ((int64_t)example->tokens.count > seq_len)
        example->tokens.count = (size_t)seq_len;
    if (!example->targets) {
        examples->dropped++;
        free_example(example);
    } else {
        examples->cut += cut;
        examples->targets += example->targets;
        *LATHE_PUSH(examples->items, examples->count) = *example;
    }
    return !error->code;
}

void lathe_longest_examples_free(lathe_longest_examples *examples) {
    for (size_t i = 0; i < examples->count; i++)
        free_example(&examples->items[i]);
    free(examples->items);
    *examples = (lathe_longest_examples){0};
}

size_t lathe_longest_opening(const lathe_longest_record *record) {
    size_t count = 0;
    while (count < record->turn_count && !record->turns[count].answers)
        count++;
    return count;
}

char *lathe_longest_answer(lathe_context *context, const lathe_lm *lm,
                           const lathe_longest_template *format, const lathe_longest_record *record,
                           const char *suffix, lathe_lm_generation generation,
                           lathe_longest_cuts *cuts) {
    encoder self = {format, .error = &context->error};
    add_token(&self, format->bos, false);
    for (size_t i = 0, count = lathe_longest_opening(record); i < count; i++) {
        bool extended = suffix && i + 1 == count;
        char *text = lathe_format("%s%s%s", record->turns[i].text, extended ? "\n\n" : "",
                                  extended ? suffix : "");
        add_other(&self, record->turns[i].role, text);
        free(text);
    }
    open_answer(&self);
    generation.ends = &format->turn_end;
    generation.end_count = format->turn_end >= 0;
    int32_t *ids = lathe_alloc((size_t)generation.max_new_tokens + 1, sizeof *ids);
    const lathe_tokens *prompt = &self.example.tokens;
    int64_t count =
        lathe_lm_generate(context, lm, prompt->ids, (int64_t)prompt->count, &generation, ids);
    char *answer = NULL;
    if (lathe_ok(context)) {
        char *text = lathe_tokenizer_decode(format->tokenizer, ids, (size_t)count, true);
        const char *end =
            format->chatml ? strstr(text, "<|im_end|>") : NULL; /* if it is spelt out */
        answer = lathe_longest_trimmed(text, end ? (size_t)(end - text) : strlen(text));
        cuts->prompts += (int64_t)prompt->count >= lm->design.context;
        cuts->answers += !end && (count == generation.max_new_tokens ||
                                  (int64_t)prompt->count + count == lm->design.context);
        free(text);
    }
    free(ids);
    free_example(&self.example);
    return answer;
}
