/* An XML file as a tree of elements that know their lines. */
#ifndef LATHE_METHODS_AHAC_XML_H
#define LATHE_METHODS_AHAC_XML_H

#include "base/text.h"

typedef struct lathe_ahac_element {
    char *tag;
    long line;
    lathe_strings names, values; /* of its attributes */
    struct lathe_ahac_element *parent, *child, *next;
} lathe_ahac_element;

#define AHAC_EACH_CHILD(item, element)                                                             \
    for (const lathe_ahac_element *(item) = (element)->child; (item); (item) = (item)->next)

/* Of UTF-8 text, whatever it declares. Errors start with "line N". */
lathe_ahac_element *lathe_ahac_xml_parse(const char *text, lathe_error *error);
void lathe_ahac_xml_free(lathe_ahac_element *element);
const char *lathe_ahac_xml_get(const lathe_ahac_element *element, const char *name); /* or NULL */

#endif
