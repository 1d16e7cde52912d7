/* Reads a schema as people write one: a table with a header, plain lines, or JSON. Each form is
 * turned into entries, and one function says what an entry means. */
#include "learn/schema.h"

#include "io/json.h"
#include "io/line_reader.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>

/* Headings, members and types, as lathe_name_key writes them. */
#define NAME_WORDS "column,name,columnname,col,variable,field,feature,attribute"
#define VALUE_WORDS "values,value,domain,rangeorcategories,allowed,allowedvalues,spec"
#define RANGE_WORDS "range,ranges,bounds,limits"
#define LIST_WORDS "categories,category,classes,levels,enum,choices,options,labels"
#define LOW_WORDS "low,lo,min,minimum,lower,lowerbound,minvalue,from"
#define HIGH_WORDS "high,hi,max,maximum,upper,upperbound,maxvalue,to"
#define TYPE_WORDS "type,kind,dtype,role"
#define NUMBER_TYPES RANGE_WORDS ",number,numbers,numeric,numerical,continuous,real,float,num"
#define LIST_TYPES LIST_WORDS ",categorical,nominal,factor,onehot,string,text"
#define TARGET_TYPES "target,label,class"
#define PERSON_TYPES "privacyunit,unit,person"
#define IGNORED_TYPES "id,identifier,ignore,drop,skip," PERSON_TYPES
#define PLAIN_TYPES                                                                                \
    "range,number,numeric,continuous,float,int,integer,categorical,categories,category"
#define ALL_TYPES NUMBER_TYPES "," LIST_TYPES "," TARGET_TYPES "," IGNORED_TYPES ",int,integer"

/* What a file says of one column. It owns nothing. */
typedef struct {
    const char *name, *type;
    int64_t line;
    bool bounded; /* it gives `bounds`, which are NaN where they cannot be read */
    lathe_range bounds;
    const char *text;       /* a range or categories, as typed; or NULL */
    const lathe_json *list; /* or the same as a JSON array */
    bool one_of_many;       /* the column has several rows, which are a category each */
    bool point_unsure;      /* 1.234 may have a thousands mark */
} entry;

static bool among(const char *words, const char *word) {
    char *key = lathe_name_key(word ? word : "");
    bool found = *key && lathe_listed(words, key);
    free(key);
    return found;
}

bool lathe_declared_has_range(const lathe_declared *declared) {
    return declared->range.low < declared->range.high;
}

bool lathe_schema_blame(const lathe_schema *schema, const lathe_declared *declared,
                        lathe_error *error) {
    return declared->line ? lathe_error_at(error, "%s, line %" PRId64, schema->path, declared->line)
                          : lathe_error_at(error, "%s", schema->path);
}

/* What an entry means. */

/* NaN for anything but one finite number with one reading. */
static double read_bound(const char *start, size_t length, bool point_unsure) {
    char *copy = lathe_copy_bytes(start, length), *text = lathe_trim(copy);
    lathe_table_cell cell = lathe_cell_read(text);
    bool unsure = cell.kind == LATHE_CELL_AMBIGUOUS && (strchr(text, ',') || point_unsure);
    free(copy);
    return unsure || !isfinite(cell.with_point) ? NAN : cell.with_point;
}

/* 0..100, or two numbers around another mark. False if the text is no attempt at a range. */
static bool read_range(const entry *said, const char *text, lathe_range *range) {
    static const char *const marks[] = {"..", " to ", ":", "-", "\u2013", " "};
    for (size_t i = 0; i < (said->one_of_many ? 1 : LATHE_COUNT(marks)) && !strchr(text, '|'); i++)
        for (const char *at = text; (at = strstr(at, marks[i])); at++) {
            const char *high = at + (i ? strlen(marks[i]) : strspn(at, "."));
            lathe_range found = {read_bound(text, (size_t)(at - text), said->point_unsure),
                                 read_bound(high, strlen(high), said->point_unsure)};
            if (!i || !isnan(found.low + found.high)) {
                *range = found;
                return true;
            }
        }
    return false;
}

/* Cuts off, in place, the brackets or quotes around a text. */
static char *unwrap(char *text, const char *pairs) {
    text = lathe_trim(text);
    for (size_t length; *pairs; pairs += 2)
        if ((length = strlen(text)) > 1 && text[0] == pairs[0] && text[length - 1] == pairs[1]) {
            text[length - 1] = '\0';
            text = lathe_trim(text + 1);
        }
    return text;
}

static lathe_strings split_items(const entry *said, const char *text) {
    const char *mark = said->one_of_many || strchr(text, '|') ? "|" : strpbrk(text, ";,\t");
    bool by_spaces = !mark && among(LIST_TYPES "," TARGET_TYPES, said->type);
    lathe_strings pieces = lathe_split(text, (char)(mark ? *mark : by_spaces ? ' ' : '|'));
    lathe_strings items = {0};
    for (size_t i = 0; i < pieces.count; i++) {
        const char *item = unwrap(pieces.items[i], "\"\"''");
        if (*item)
            lathe_strings_add(&items, item);
    }
    lathe_strings_free(&pieces);
    return items;
}

/* Gives categories, or else sets `*range`; `*ranged` says which. Two rising numbers are a range,
 * unless a type, a bar between them or JSON's quotes mark them as categories. */
static lathe_strings read_values(const entry *said, lathe_range *range, bool *ranged) {
    lathe_strings items = {0};
    bool listed = among(LIST_TYPES, said->type), numeric = among(NUMBER_TYPES, said->type);
    char *copy =
        lathe_copy(said->text && !lathe_spells_gap(said->text, strlen(said->text)) ? said->text
                   : said->one_of_many && said->text                               ? said->text
                                                                                   : "");
    const char *text = said->one_of_many ? copy : unwrap(copy, "[]{}");
    *ranged = !listed && read_range(said, text, range);
    if (!*ranged)
        items = split_items(said, text);
    listed |= strchr(text, '|') && !numeric;
    LATHE_JSON_EACH (item, said->list) {
        listed |= item->text && !numeric;
        lathe_strings_take(&items, lathe_json_is(item, LATHE_JSON_NULL)
                                       ? lathe_copy("")
                                       : lathe_json_plain(item, 0));
    }
    if (items.count == 2 && !listed) {
        lathe_range pair = {read_bound(items.items[0], strlen(items.items[0]), said->point_unsure),
                            read_bound(items.items[1], strlen(items.items[1]), said->point_unsure)};
        bool is_binary = pair.low == 1 && pair.high == 0;
        if ((*ranged = numeric || (!isnan(pair.low + pair.high) && !is_binary))) {
            *range = pair;
            lathe_strings_free(&items);
        }
    }
    free(copy);
    return items;
}

static lathe_declared *find_or_add(lathe_schema *schema, const char *name) {
    if (lathe_same(name, "*"))
        return &schema->others;
    for (size_t i = 0; i < schema->count; i++)
        if (lathe_same(schema->columns[i].name, name))
            return &schema->columns[i];
    lathe_declared *added = LATHE_PUSH(schema->columns, schema->count);
    *added = (lathe_declared){0};
    return added;
}

static bool add_categories(lathe_declared *declared, const lathe_strings *items,
                           lathe_error *error) {
    for (size_t i = 0; i < items->count; i++) {
        if (lathe_strings_find(&declared->categories, items->items[i]) >= 0)
            return lathe_refuse(error, "the category '%.60s' of '%.60s' is listed twice",
                                items->items[i], declared->name);
        lathe_strings_add(&declared->categories, items->items[i]);
    }
    return true;
}

static bool declare(lathe_schema *schema, const entry *said, lathe_error *error) {
    lathe_declared *declared = find_or_add(schema, said->name);
    bool again = declared->name, ranged;
    lathe_range range = said->bounds;
    lathe_strings items = read_values(said, &range, &ranged);
    const char *fault = NULL;
    if (!*said->name)
        fault = "is no name of a column";
    else if (said->bounded && (ranged || items.count))
        fault = "has both a range and categories; keep one";
    else if (again && (ranged || said->bounded || lathe_declared_has_range(declared)))
        fault = "is declared twice";
    else if ((ranged || said->bounded) &&
             !(range.low < range.high && isnormal(range.high - range.low)))
        fault = "needs two numbers without thousands marks, the lower first, such as 0..100";
    else if (ranged || said->bounded)
        declared->range = range;
    else if (declared == &schema->others)
        fault = "stands for the other columns of numbers, so it needs a range such as 0..1";
    lathe_replace(&declared->name, said->name);
    declared->line = said->line;
    declared->ignored = among(IGNORED_TYPES, said->type) ||
                        (!items.count && !again && among("string,text", said->type));
    if (among(TARGET_TYPES, said->type))
        lathe_replace(&schema->target, said->name);
    if (among(PERSON_TYPES, said->type))
        lathe_replace(&schema->person, said->name);
    bool ok = fault ? lathe_refuse(error, "'%.60s' %s", said->name, fault)
                    : add_categories(declared, &items, error);
    lathe_strings_free(&items);
    return ok || lathe_schema_blame(schema, declared, error);
}

static bool refuse_form(const lathe_schema *schema, lathe_error *error) {
    return lathe_refuse(error,
                        "%s needs the header column,values and then rows such as age,18..100 and "
                        "smoker,yes|no; or JSON such as {\"age\": [18, 100], \"smoker\": "
                        "[\"yes\", \"no\"]}",
                        schema->path);
}

/* A table with a header. */

/* The first cell of the row that has one of these headings and is not empty; or NULL. */
static const char *cell_under(const lathe_table *table, const char *words, int64_t row) {
    for (int64_t i = 0; i < table->width; i++)
        if (lathe_listed(words, table->columns[i].key) && *table->columns[i].cells[row])
            return table->columns[i].cells[row];
    return NULL;
}

static const lathe_column *headed(const lathe_table *table, const char *words) {
    for (int64_t i = 0; table && i < table->width; i++)
        if (lathe_listed(words, table->columns[i].key))
            return &table->columns[i];
    return NULL;
}

static bool read_row(lathe_schema *schema, const lathe_table *table, int64_t row,
                     lathe_error *error) {
    const lathe_column *names = headed(table, NAME_WORDS);
    const lathe_column *ends[] = {headed(table, LOW_WORDS), headed(table, HIGH_WORDS)};
    entry said = {.name = names->cells[row],
                  .type = cell_under(table, TYPE_WORDS, row),
                  .line = table->lines[row],
                  .text = cell_under(table, VALUE_WORDS "," RANGE_WORDS "," LIST_WORDS, row),
                  .point_unsure = table->delimiter == ';'};
    double bounds[] = {NAN, NAN};
    for (size_t i = 0; i < LATHE_COUNT(ends); i++) {
        const char *text = ends[i] ? ends[i]->cells[row] : "";
        if (lathe_spells_gap(text, strlen(text)) || lathe_same(text, "-"))
            continue;
        if (ends[i]->problem)
            return lathe_refuse(error, "%s", ends[i]->problem);
        said.bounded = true;
        bounds[i] = ends[i]->kind == LATHE_COLUMN_NUMBER ? ends[i]->numbers[row] : NAN;
    }
    said.bounds = (lathe_range){bounds[0], bounds[1]};
    for (int64_t other = 0; other < table->rows; other++)
        said.one_of_many |= other != row && lathe_same(names->cells[other], said.name);
    return declare(schema, &said, error);
}

/* Lines such as `age: 18..100` or `ward,category,east,west`, which need not be equally long. */

static bool read_line(lathe_schema *schema, char *line, int64_t number, lathe_error *error) {
    static const char marks[] = ",;:=\t";
    size_t length = strcspn(line, marks);
    length = line[length] ? length : strcspn(line, " ");
    char *rest = lathe_trim(line + length + (line[length] != '\0'));
    line[length] = '\0';
    length = strcspn(rest, ",;:=\t ");
    char *word = lathe_copy_bytes(rest, length);
    entry said = {.name = unwrap(line, "\"\"''"), .line = number, .text = rest};
    /* In `label,real,fake` the first word is a category, so only plain types count before values.
     */
    if (among(rest[length] ? PLAIN_TYPES : ALL_TYPES, word)) {
        said.type = word;
        rest += length;
    }
    said.text = unwrap(rest + strspn(rest, marks), "\"\"");
    bool is_header =
        !schema->count && among(NAME_WORDS, said.name) &&
        among(VALUE_WORDS "," RANGE_WORDS "," LIST_WORDS "," LOW_WORDS "," TYPE_WORDS, word);
    bool ok = is_header || declare(schema, &said, error);
    free(word);
    return ok;
}

static bool read_lines(lathe_schema *schema, const char *text, lathe_error *error) {
    lathe_line_reader lines = {.rest = text};
    bool ok = true;
    for (char *line; ok && (line = lathe_line_next(&lines));)
        ok = *line == '#' || read_line(schema, line, lines.number, error);
    lathe_buffer_free(&lines.line);
    return ok;
}

static bool read_text(lathe_schema *schema, const lathe_contents *contents, lathe_error *error) {
    lathe_table *table =
        lathe_table_parse(contents, schema->path, &(lathe_table_options){.keep_text = true}, NULL);
    bool ok = true;
    if (headed(table, NAME_WORDS) &&
        headed(table, VALUE_WORDS "," RANGE_WORDS "," LIST_WORDS "," LOW_WORDS))
        for (int64_t row = 0; ok && row < table->rows; row++)
            ok = read_row(schema, table, row, error);
    else if (table && table->width > 3 && table->header_line == 1 && !strchr(contents->bytes, '|'))
        ok = refuse_form(schema, error); /* most likely the data itself */
    else
        ok = read_lines(schema, contents->bytes, error);
    lathe_table_free(table);
    return ok;
}

/* JSON. */

static const lathe_json *member(const lathe_json *object, const char *words) {
    LATHE_JSON_EACH (item, lathe_json_is(object, LATHE_JSON_OBJECT) ? object : NULL)
        if (among(words, item->key) && !lathe_json_is(item, LATHE_JSON_NULL))
            return item;
    return NULL;
}

static double json_bound(const lathe_json *value) {
    return value && value->text ? read_bound(value->text, strlen(value->text), false)
                                : lathe_json_to_number(value, NAN);
}

static bool read_member(lathe_schema *schema, const char *name, const char *type,
                        const lathe_json *value, lathe_error *error) {
    entry said = {.name = name, .type = lathe_json_to_text(member(value, TYPE_WORDS), type)};
    const lathe_json *inner = member(value, "constraints," RANGE_WORDS);
    value = lathe_json_is(inner, LATHE_JSON_OBJECT) ? inner : value;
    if (lathe_json_is(value, LATHE_JSON_OBJECT)) {
        const lathe_json *low = member(value, LOW_WORDS), *high = member(value, HIGH_WORDS);
        said.bounded = low || high;
        said.bounds = (lathe_range){json_bound(low), json_bound(high)};
        value = member(value, VALUE_WORDS "," RANGE_WORDS "," LIST_WORDS);
        if (value && among(TARGET_TYPES, said.type))
            lathe_replace(&schema->target, name);
        if (value && !among(VALUE_WORDS, value->key))
            said.type = value->key;
    }
    said.list = lathe_json_is(value, LATHE_JSON_ARRAY) ? value : NULL;
    said.text = lathe_json_to_text(value, NULL);
    if (among(ALL_TYPES, said.text)) {
        said.type = said.text;
        said.text = NULL;
    }
    return declare(schema, &said, error);
}

/* Whether a member such as "columns" or "ranges" holds columns, and is not itself one. */
static bool is_section(const lathe_json *item) {
    const lathe_json *first = lathe_json_at(item, 0);
    bool is_object = lathe_json_is(item, LATHE_JSON_OBJECT);
    if (among("columns,fields,properties,features,schema", item->key))
        return is_object || lathe_json_is(first, LATHE_JSON_OBJECT);
    return among(NUMBER_TYPES "," LIST_TYPES, item->key) &&
           (lathe_json_count(first) || (is_object && !first)) &&
           !lathe_json_is(member(item, VALUE_WORDS "," RANGE_WORDS "," LIST_WORDS),
                          LATHE_JSON_ARRAY);
}

/* A list of objects that have names, or an object whose keys are the names. */
static bool read_section(lathe_schema *schema, const lathe_json *section, lathe_error *error) {
    bool ok = true;
    LATHE_JSON_EACH (item, section) {
        if (among("format,version", item->key) && lathe_json_is(item, LATHE_JSON_NUMBER))
            continue;
        if (among("privacyunit", item->key) && item->text)
            continue;
        if (among(TARGET_TYPES, item->key) && item->text && lathe_json_get(section, item->text)) {
            lathe_replace(&schema->target, item->text);
            continue;
        }
        const char *name =
            item->key ? item->key : lathe_json_to_text(member(item, NAME_WORDS), NULL);
        ok = ok && (name ? read_member(schema, name, section->key, item, error)
                         : refuse_form(schema, error));
    }
    return ok;
}

/* Beside sections, only the target, its classes and the person count: the rest describes the file.
 */
static bool read_json(lathe_schema *schema, const lathe_json *json, lathe_error *error) {
    bool sectioned = false, ok = true;
    lathe_replace(&schema->person, lathe_json_to_text(member(json, "privacyunit"), NULL));
    LATHE_JSON_EACH (item, json)
        if (item->key && is_section(item)) {
            sectioned = true;
            ok = ok && read_section(schema, item, error);
        }
    if (!sectioned)
        return read_section(schema, json, error);
    const lathe_json *target = member(json, TARGET_TYPES), *classes = member(json, "classes");
    const char *name =
        lathe_json_to_text(target, lathe_json_to_text(member(target, NAME_WORDS), NULL));
    if (!ok || !name)
        return ok;
    lathe_replace(&schema->target, name);
    if (!target->text)
        return read_member(schema, name, NULL, target, error);
    return !classes || read_member(schema, name, "classes", classes, error);
}

bool lathe_schema_read(lathe_schema *schema, const char *path, lathe_error *error) {
    *schema = (lathe_schema){.path = lathe_copy(path)};
    lathe_contents contents;
    bool ok = lathe_read_text(&contents, path, NULL, error);
    const char *start = ok ? contents.bytes + strspn(contents.bytes, " \t\r\n") : "";
    if (*start == '{' || *start == '[') {
        lathe_json *json = lathe_json_parse(contents.bytes, contents.size, error);
        ok = json ? read_json(schema, json, error) : lathe_error_at(error, "%s", path);
        lathe_json_free(json);
    } else if (ok) {
        ok = read_text(schema, &contents, error);
    }
    lathe_contents_free(&contents);
    return ok && (schema->count || schema->others.name || refuse_form(schema, error));
}
