#include "methods/longest/prompts.h"

#include "base/number.h"
#include "methods/longest/record.h"

/* Nothing stands between the markers, because a small model may repeat the request as its reply. */
char *lathe_longest_refine_prompt(const char *instruction, const char *answer) {
    return lathe_format(
        "Below are an instruction and an answer that was given to it.\n\n"
        "[Instruction]\n%s\n\n[Answer]\n%s\n\n[Your task]\n"
        "First write a critique of the answer: how helpful, relevant and accurate it is, how much "
        "detail it gives, and how well it is structured. Then use your critique to write a better "
        "answer that keeps the same content. Put the better answer between these two "
        "lines:\n[Better Answer]\n[End]",
        instruction, answer);
}

char *lathe_longest_better_answer(const char *reply) {
    static const char *const markers[] = {"[Better Answer]", "[Improved Answer]",
                                          "[Revised Answer]"};
    const char *start = NULL;
    for (const char *at = reply; (at = strchr(at, '[')); at++)
        for (size_t i = 0; i < LATHE_COUNT(markers); i++)
            if (lathe_starts_with(at, markers[i]))
                start = at + strlen(markers[i]);
    const char *end = start ? strstr(start, "[End]") : NULL;
    char *answer = end ? lathe_longest_trimmed(start, (size_t)(end - start)) : NULL;
    if (answer && !*answer)
        lathe_replace(&answer, NULL);
    return answer;
}

char *lathe_longest_review_prompt(const char *prompt, const char *first, const char *second) {
    return lathe_format(
        "Two assistants were given the same request.\n\n[Request]\n%s\n\n"
        "[Assistant 1]\n%s\n[End of Assistant 1]\n\n[Assistant 2]\n%s\n[End of Assistant 2]\n\n"
        "Grade each answer from 1 to 10 for helpfulness, relevance, accuracy and detail, taken "
        "together. Which one is shown first must make no difference. On the first line write only "
        "the two grades, Assistant 1's and then Assistant 2's, with a space between them. Below "
        "that, give your reasons in two or three sentences.",
        prompt, first, second);
}

/* A plain decimal number after any spaces, or NaN. */
static double read_number(const char **cursor) {
    static const char digits[] = "0123456789";
    const char *start = *cursor + strspn(*cursor, " \t"), *at = start + (*start == '-');
    size_t whole = strspn(at, digits);
    if (!whole)
        return NAN;
    at += whole;
    if (*at == '.')
        at += 1 + strspn(at + 1, digits);
    char *text = lathe_copy_bytes(start, (size_t)(at - start));
    double number = lathe_strtod(text, NULL);
    free(text);
    *cursor = at;
    return number;
}

static bool read_first_line(const char *review, double scores[2]) {
    const char *at = review + strspn(review, " \t\r\n");
    scores[0] = read_number(&at);
    const char *first_end = at;
    at += strspn(at, " \t");
    at += *at == ',';
    scores[1] = at > first_end ? read_number(&at) : NAN;
    at += strspn(at, " \t");
    return !isnan(scores[0]) && !isnan(scores[1]) && (!*at || *at == '\r' || *at == '\n');
}

static double last_after(const char *text, const char *label) {
    double last = NAN;
    while ((text = strstr(text, label))) {
        text += strlen(label);
        double number = read_number(&text);
        last = isnan(number) ? last : number;
    }
    return last;
}

bool lathe_longest_review_scores(const char *review, double scores[2]) {
    if (!read_first_line(review, scores)) {
        scores[0] = last_after(review, "Assistant 1:");
        scores[1] = last_after(review, "Assistant 2:");
    }
    return scores[0] >= 0 && scores[0] <= 10 && scores[1] >= 0 && scores[1] <= 10;
}

char *lathe_longest_grade_prompt(const char *instruction, const char *answer) {
    return lathe_format("Below are an instruction and an answer that was given to it.\n\n"
                        "[Instruction]\n%s\n\n[Answer]\n%s\n\n[Your task]\n"
                        "Grade the quality of the answer from 0 (useless or wrong) to 5 (accurate "
                        "and complete); halves are allowed. On the first line write only the "
                        "grade. Below that, give your reason in one sentence.",
                        instruction, answer);
}

double lathe_longest_grade(const char *reply) {
    const char *at = reply + strspn(reply, " \t\r\n*");
    double grade = read_number(&at);
    static const char *const labels[] = {"Grade:", "grade:", "Score:", "score:"};
    for (size_t i = 0; isnan(grade) && i < LATHE_COUNT(labels); i++)
        grade = last_after(reply, labels[i]);
    return grade >= 0 && grade <= 5 ? grade : NAN;
}
