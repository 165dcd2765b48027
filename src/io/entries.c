/* The body of a text file. Threads take turns to read a run of lines, and parse their runs side by side. */
#include "io/formats.h"
#include <stdio.h>
#include <stdlib.h>

#define FAULT(piece, ...) (snprintf((piece)->cause.text, sizeof(piece)->cause.text, __VA_ARGS__), NULL)

/* Each parser returns the start of the next word, or NULL with the piece's cause set. */
static inline const char *parse_index(const char *p, bool of_row, int64_t most, int32_t *index,
                                      Piece *piece) {
    int64_t number = 0;
    const char *end = scan_whole(p, &number);
    if (end && number >= 1 && number <= most) {
        *index = (int32_t)(number - 1);
        return skip_blanks(end);
    }
    const char *name = of_row ? "row" : "column";
    if (!end) return FAULT(piece, "%s", explain_word(p, of_row ? "a row number" : "a column number").text);
    if (number == 0) return FAULT(piece, "%s 0: Matrix Market counts rows and columns from 1", name);
    return FAULT(piece, "%s %lld is not among the header's %lld %ss", name, (long long)number,
                 (long long)most, name);
}

static inline const char *parse_value(const char *p, double *value, Piece *piece) {
    const char *end = scan_real(p, value);
    return end ? skip_blanks(end) : FAULT(piece, "%s", explain_word(p, "a number").text);
}

static inline const char *parse_line(const char *p, const Layout *layout, Piece *piece) {
    for (int32_t place = 0; !ends_data(p); place++) {
        if (place > 0 && !layout->wide)
            return FAULT(piece, "%s", explain_word(p, "the end of the line").text);
        Entry entry = {0, place, 1};
        if (layout->indices > 0) p = parse_index(p, true, layout->rows, &entry.row, piece);
        if (p && layout->indices > 1) p = parse_index(p, false, layout->columns, &entry.column, piece);
        if (p && !layout->pattern) p = parse_value(p, &entry.value, piece);
        if (!p) return NULL;
        if (layout->symmetry == SKEW_SYMMETRIC && layout->indices && entry.row == entry.column &&
            entry.value != 0)
            return FAULT(piece, "a skew-symmetric matrix has only zeros on its diagonal");
        piece->entry[piece->count++] = entry;
    }
    return p;
}

void piece_survey(Piece *piece, Symmetry symmetry) {
    int32_t first = INT32_MAX, last = -1;
    bool above = false, below = false;
    for (int64_t k = 0; k < piece->count; k++) {
        const int32_t i = piece->entry[k].row, j = symmetry == GENERAL ? i : piece->entry[k].column;
        const int32_t low = i < j ? i : j, high = i < j ? j : i;
        first = low < first ? low : first;
        last = high > last ? high : last;
        above |= j > i;
        below |= j < i;
    }
    piece->first_row = first;
    piece->last_row = last;
    piece->above = above;
    piece->below = below;
}

/* Free entries of a thread's slab, which its pieces fill in turn. Pages that stay untouched cost nothing. */
typedef struct {
    Entry *next;
    int64_t count;
} Room;

static bool parse_piece(const Buffer *text, const Layout *layout, Room *room, Piece *piece) {
    const int64_t most = (int64_t)text->length / 2; /* an entry takes two characters or more */
    if (room->count <= most) {
        piece->slab = allocate_array(8 * most + 1, sizeof(Entry));
        if (!piece->slab) return false;
        *room = (Room){piece->slab, 8 * most + 1};
    }
    piece->entry = room->next;
    for (const char *p = text->bytes; p < text->bytes + text->length; piece->lines++) {
        p = parse_line(skip_blanks(p), layout, piece);
        if (!p) break;
        p = next_line(p);
    }
    piece_survey(piece, layout->symmetry);
    *room = (Room){room->next + piece->count, room->count - piece->count};
    return true;
}

bool read_entries(Input *input, const Layout *layout, int64_t line, Piece **pieces, int64_t *count) {
    Piece **tail = pieces;
    bool faulty = false;
    *count = 0;
#pragma omp parallel
    {
        Buffer text = {0};
        Room room = {0};
        Piece *piece = NULL;
        bool stored = true;
        do {
#pragma omp critical(read_entries)
            {
                if (piece) faulty |= piece->cause.text[0] != 0;
                if (piece) *count += piece->count;
                piece = NULL;
                if (stored && !faulty && input_lines(input, &text)) {
                    *tail = piece = calloc(1, sizeof *piece);
                    stored = piece != NULL;
                    if (piece) tail = &piece->next;
                }
                if (!stored) input_fail(input, 0, "out of memory");
            }
            if (piece) stored = parse_piece(&text, layout, &room, piece);
        } while (piece);
        free(text.bytes);
    }
    for (const Piece *piece = *pieces; piece; piece = piece->next) {
        line += piece->lines;
        if (piece->cause.text[0]) return input_fail(input, line + 1, "%s", piece->cause.text);
    }
    return !input->failed;
}

void pieces_free(Piece *pieces) {
    while (pieces) {
        Piece *next = pieces->next;
        free(pieces->slab);
        free(pieces);
        pieces = next;
    }
}
