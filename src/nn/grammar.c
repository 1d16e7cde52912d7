#include "nn/grammar.h"

#include <ctype.h>

/* Lists are separated by '|', and earlier items are drawn more often. Nouns and verbs are regular:
 * they take an s, and verbs take (e)d. No noun or quality starts with a vowel, so "a" always fits.
 */
typedef struct {
    const char *name, *people, *verbs, *things, *qualities, *places, *animals, *noises;
} theme;

static const theme themes[] = {
    {"the harbour", "sailor|captain|pilot|trader|diver", "load|paint|repair|anchor|haul",
     "boat|net|sail|rope|barrel|crate", "wet|heavy|blue|salty|torn",
     "on the pier|near the lighthouse|by the water|in the bay", "gull|seal|crab",
     "dive|call|drift"},
    {"the garden", "gardener|farmer|neighbour|visitor|picker", "water|plant|gather|prune|cover",
     "rose|bean|tree|seed|vine|herb", "green|young|tall|wild|ripe",
     "behind the wall|in the field|near the gate|under the hedge", "bee|robin|rabbit",
     "rest|gather|wander"},
    {"the kitchen", "cook|baker|waiter|guest|grocer", "bake|slice|taste|serve|warm",
     "cake|pie|roll|carrot|biscuit|pear", "sweet|fresh|warm|golden|soft",
     "on the table|by the oven|in the pantry|near the sink", "cat|dog|kitten", "wait|yawn|purr"},
    {"the library", "student|teacher|writer|reader|poet", "open|borrow|print|review|return",
     "book|letter|map|poem|journal|note", "long|rare|dusty|famous|short",
     "at the desk|by the window|in the hall|under the lamp", "moth|spider|beetle",
     "crawl|climb|settle"},
    {"the workshop", "builder|smith|painter|carpenter|worker", "measure|sand|mend|turn|test",
     "wheel|chair|clock|hinge|frame|tool", "wooden|broken|smooth|strong|round",
     "on the bench|in the shed|beside the lathe|near the door", "sparrow|pigeon|swallow",
     "nest|chatter|flutter"},
    {"the mountain", "climber|guide|shepherd|ranger|hiker", "follow|explore|mark|survey|climb",
     "path|ridge|slope|trail|peak|glacier", "steep|narrow|frozen|high|rocky",
     "above the valley|beyond the lake|in the snow|below the clouds", "goat|hare|marmot",
     "jump|roam|shelter"},
    {"the market", "merchant|buyer|tailor|clerk|porter", "count|weigh|trade|order|pack",
     "basket|coat|lamp|carpet|ribbon|jar", "cheap|bright|fine|red|plain",
     "in the square|at the stall|along the street|by the fountain", "horse|mule|donkey",
     "walk|pull|stumble"},
    {"the concert", "singer|drummer|dancer|player|composer", "play|learn|record|perform|rehearse",
     "song|tune|chord|ballad|scale|hymn", "slow|loud|gentle|sad|merry",
     "on the stage|in the theatre|behind the curtain|at the fair", "lark|blackbird|cricket",
     "chirp|listen|whistle"},
};

/* {P} {T} {A}: a person, thing or animal, which sets the number; {p} {t} leave it alone.
 * {v} {n} {i} {h}: a verb, an animal's verb, "is" or "has" in that number; {b} bare; {d} past.
 * {N}: a name, which is singular; {e} {r}: its "she" and "her". {q}: a quality. {l}: a place.
 * {w}: a time. {m}: a manner. {c}: a count. {u}: things without an article. {k}: a trade. {o}:
 * "it". */
static const char *const shapes[] = {
    "{P} {v} {t} {l}.",
    "{N} {d} {t}, and then {e} {d} {t}.",
    "{T} {l} {i} {q}.",
    "{w}, {P} {m} {v} {t}.",
    "{A} {n} {l} while {P} {v} {t}.",
    "{P} who {v} {t} {h} {c} {u}.",
    "{N} {v} {r} {u} {l}, because {e} {i} a {k}.",
    "{T} that {p} {d} {i} {q} and {q}.",
    "if {T} {i} {q}, {p} will {b} {o}.",
    "{N} asked {p} to {b} {c} {q} {u}.",
    "{P} {h} not {d} {t} yet.",
    "why did {p} {b} {t}?",
    "\"{T} {i} too {q},\" said {p}, who {d} {o} {m}.",
    "{w}, {A} {n}, but {P} {i} still {l}.",
};

/* Women and men take turns. */
static const char names[] = "Anna|Tom|Maria|Omar|Lena|Ivan|Sofia|Ken|Nora|Paul";

typedef struct {
    lathe_rng *rng;
    const theme *theme;
    lathe_buffer *out;
    bool plural, male;
} speaker;

/* The lesser of two even draws, so that frequencies fall along a list. */
static size_t draw(lathe_rng *rng, size_t count) {
    size_t first = lathe_rng_below(rng, count), second = lathe_rng_below(rng, count);
    return first < second ? first : second;
}

static size_t say_one_of(speaker *s, const char *list) {
    size_t count = 1;
    for (const char *at = list; *at; at++)
        count += *at == '|';
    size_t choice = draw(s->rng, count);
    for (size_t i = 0; i < choice; i++)
        list += strcspn(list, "|") + 1;
    lathe_buffer_bytes(s->out, list, strcspn(list, "|"));
    return choice;
}

/* Returns whether the phrase is plural. */
static bool say_phrase(speaker *s, const char *nouns, const char *qualities) {
    bool plural = lathe_rng_below(s->rng, 5) < 2;
    say_one_of(s, plural ? "the |the |some |these |many " : "the |the |a |this |that ");
    if (lathe_rng_below(s->rng, 3) == 0) {
        say_one_of(s, qualities);
        lathe_buffer_char(s->out, ' ');
    }
    say_one_of(s, nouns);
    lathe_buffer_add(s->out, plural ? "s" : "");
    return plural;
}

static void say_slot(speaker *s, char slot) {
    const theme *t = s->theme;
    static const char characters[] = "tired|busy|clever|quiet|kind";
    switch (slot) {
    case 'P':
    case 'p':
    case 'T':
    case 't': {
        bool person = tolower(slot) == 'p';
        bool plural =
            say_phrase(s, person ? t->people : t->things, person ? characters : t->qualities);
        s->plural = isupper(slot) ? plural : s->plural;
        break;
    }
    case 'A':
        s->plural = say_phrase(s, t->animals, "small|grey|hungry|shy");
        break;
    case 'N':
        s->male = say_one_of(s, names) % 2;
        s->plural = false;
        break;
    case 'v':
    case 'n':
        say_one_of(s, slot == 'v' ? t->verbs : t->noises);
        lathe_buffer_add(s->out, s->plural ? "" : "s");
        break;
    case 'd':
        say_one_of(s, t->verbs);
        lathe_buffer_add(s->out, lathe_ends_with(s->out->data, "e") ? "d" : "ed");
        break;
    case 'u':
        say_one_of(s, t->things);
        lathe_buffer_char(s->out, 's');
        break;
    default: {
        const char *lists[128] = {
            ['b'] = t->verbs,
            ['q'] = t->qualities,
            ['l'] = t->places,
            ['k'] = t->people,
            ['i'] = s->plural ? "are" : "is",
            ['h'] = s->plural ? "have" : "has",
            ['o'] = s->plural ? "them" : "it",
            ['e'] = s->male ? "he" : "she",
            ['r'] = s->male ? "his" : "her",
            ['w'] = "in the morning|every day|at night|in spring|after the rain|in winter",
            ['m'] = "slowly|carefully|quickly|gladly|quietly",
            ['c'] = "two|three|four|five|ten|12|20|100",
        };
        say_one_of(s, lists[(int)slot]);
    }
    }
}

int lathe_grammar_topics(void) {
    return (int)LATHE_COUNT(themes);
}

const char *lathe_grammar_topic(int topic) {
    return themes[(size_t)topic % LATHE_COUNT(themes)].name;
}

static int settle_topic(lathe_rng *rng, int topic) {
    return topic < 0 ? (int)lathe_rng_below(rng, LATHE_COUNT(themes))
                     : topic % lathe_grammar_topics();
}

void lathe_grammar_sentence(lathe_rng *rng, int topic, lathe_buffer *out) {
    lathe_buffer sentence = {0};
    speaker s = {.rng = rng, .theme = &themes[settle_topic(rng, topic)], .out = &sentence};
    for (const char *at = shapes[draw(rng, LATHE_COUNT(shapes))]; *at; at++)
        if (*at == '{') {
            say_slot(&s, at[1]);
            at += 2;
        } else {
            lathe_buffer_char(&sentence, *at);
        }
    char *text = lathe_buffer_take(&sentence), *initial = text + (*text == '"');
    *initial = (char)toupper(*initial);
    lathe_buffer_add(out, text);
    free(text);
}

void lathe_grammar_paragraph(lathe_rng *rng, int topic, int sentences, lathe_buffer *out) {
    topic = settle_topic(rng, topic);
    for (int i = 0; i < sentences; i++) {
        lathe_buffer_add(out, i ? " " : "");
        lathe_grammar_sentence(rng, topic, out);
    }
}

char *lathe_grammar_text(lathe_rng *rng, size_t size) {
    lathe_buffer text = {0};
    while (text.length < size) {
        lathe_grammar_paragraph(rng, -1, 3 + (int)lathe_rng_below(rng, 6), &text);
        lathe_buffer_char(&text, '\n');
    }
    return lathe_buffer_take(&text);
}
