#include "methods/ahac/xml.h"

#include <expat.h>

enum { MOST_DEPTH = 200, MOST_ELEMENTS = 20000, MOST_BYTES = 16000000 };

typedef struct {
    XML_Parser parser;
    lathe_ahac_element *root, *open, **slot; /* slot: where the next element goes */
    int depth, count;
    const char *refusal;
} builder;

static void refuse(builder *b, const char *refusal) {
    b->refusal = refusal;
    XML_StopParser(b->parser, XML_FALSE);
}

/* Entities and default attributes can make gigabytes of a few lines, and MuJoCo has neither. */
static void open_doctype(void *context, const char *name, const char *system, const char *public,
                         int has_declarations) {
    (void)name, (void)system, (void)public;
    if (has_declarations)
        refuse(context, "entities and other declarations in a DOCTYPE are not supported");
}

static void open_element(void *context, const char *tag, const char **attributes) {
    builder *b = context;
    lathe_ahac_element *element = *b->slot = LATHE_NEW(lathe_ahac_element);
    *element = (lathe_ahac_element){lathe_copy(tag), (long)XML_GetCurrentLineNumber(b->parser),
                                    .parent = b->open};
    for (; *attributes; attributes += 2) {
        lathe_strings_add(&element->names, attributes[0]);
        lathe_strings_add(&element->values, attributes[1]);
    }
    b->open = element;
    b->slot = &element->child;
    if (++b->depth > MOST_DEPTH)
        refuse(b, "elements nest too deeply; the limit is 200 levels");
    if (++b->count > MOST_ELEMENTS)
        refuse(b, "there are more than the limit of 20000 elements");
}

static void close_element(void *context, const char *tag) {
    (void)tag;
    builder *b = context;
    b->slot = &b->open->next;
    b->open = b->open->parent;
    b->depth--;
}

lathe_ahac_element *lathe_ahac_xml_parse(const char *text, lathe_error *error) {
    if (strlen(text) > MOST_BYTES) {
        lathe_refuse(error, "line 1: it is past the limit of 16 MB for a robot");
        return NULL;
    }
    builder b = {.parser = XML_ParserCreate("UTF-8"), .slot = &b.root};
    XML_SetUserData(b.parser, &b);
    XML_SetElementHandler(b.parser, open_element, close_element);
    XML_SetStartDoctypeDeclHandler(b.parser, open_doctype);
    /* MuJoCo allows blank lines before the declaration, and XML does not. */
    char *copy = lathe_copy(text), *first = copy + strspn(copy, " \t\r\n");
    if (lathe_starts_with(first, "<?xml"))
        first[2] = '_';
    if (XML_Parse(b.parser, copy, (int)strlen(copy), XML_TRUE) != XML_STATUS_OK) {
        lathe_refuse(error, "line %ld: %s%s", (long)XML_GetCurrentLineNumber(b.parser),
                     b.refusal ? "" : "this is not valid XML: ",
                     b.refusal ? b.refusal : XML_ErrorString(XML_GetErrorCode(b.parser)));
        lathe_ahac_xml_free(b.root);
        b.root = NULL;
    }
    free(copy);
    XML_ParserFree(b.parser);
    return b.root;
}

void lathe_ahac_xml_free(lathe_ahac_element *element) {
    for (lathe_ahac_element *next; element; element = next) {
        next = element->next;
        lathe_ahac_xml_free(element->child);
        lathe_strings_free(&element->names);
        lathe_strings_free(&element->values);
        free(element->tag);
        free(element);
    }
}

const char *lathe_ahac_xml_get(const lathe_ahac_element *element, const char *name) {
    long at = lathe_strings_find(&element->names, name);
    return at < 0 ? NULL : element->values.items[at];
}
