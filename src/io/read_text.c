/* Matrix Market files, and vectors saved as plain numbers. */
#include "io/formats.h"
#include <stdlib.h>
#include <strings.h>

/* How far a header's shape may exceed the entries that are really there. */
enum { SPARE_ROWS = 1 << 20, SPARE_VECTORS = 16 };

typedef struct {
    Layout layout;
    bool has_banner, is_vector;
    int64_t entries, line;
} Header;

/* Takes the next word if it is `word`, in any case. */
static bool take(const char **p, const char *word) {
    const size_t length = strlen(word);
    if (strncasecmp(*p, word, length) != 0 || !ends_word((*p)[length])) return false;
    *p = skip_blanks(*p + length);
    return true;
}

static bool expected(Input *input, const Header *header, const char *p, const char *what) {
    return input_fail(input, header->line, "%s", explain_word(p, what).text);
}

/* What follows %%MatrixMarket: object, format, field and symmetry. */
static bool parse_banner(Input *input, const char *p, Header *header) {
    Layout *layout = &header->layout;
    header->has_banner = true;
    header->is_vector = take(&p, "vector");
    if (!header->is_vector && !take(&p, "matrix")) return expected(input, header, p, "'matrix' or 'vector'");

    if (take(&p, "coordinate"))
        layout->indices = header->is_vector ? 1 : 2;
    else if (!take(&p, "array"))
        return expected(input, header, p, "'coordinate' or 'array'");

    if (take(&p, "complex"))
        return input_fail(input, header->line, "the numbers are complex; krysp takes only real ones");
    layout->pattern = layout->indices > 0 && take(&p, "pattern");
    if (!layout->pattern && !take(&p, "real") && !take(&p, "double") && !take(&p, "integer") &&
        !take(&p, "unsigned-integer"))
        return expected(input, header, p,
                        layout->indices ? "'real', 'integer' or 'pattern'" : "'real' or 'integer'");

    if (take(&p, "general")) return true;
    if (header->is_vector) return expected(input, header, p, "'general' for a vector");
    if (take(&p, "symmetric") || take(&p, "hermitian"))
        layout->symmetry = SYMMETRIC;
    else if (take(&p, "skew-symmetric"))
        layout->symmetry = SKEW_SYMMETRIC;
    else
        return expected(input, header, p, "'general', 'symmetric' or 'skew-symmetric'");
    return true;
}

static bool take_size(Input *input, const Header *header, const char **p, const char *what, int64_t *size) {
    const char *end = scan_whole(*p, size);
    if (!end || *size < 0) return expected(input, header, *p, what);
    *p = skip_blanks(end);
    return true;
}

static bool parse_sizes(Input *input, const char *p, Header *header) {
    Layout *layout = &header->layout;
    layout->columns = 1;
    if (!take_size(input, header, &p, "the number of rows", &layout->rows) ||
        (!header->is_vector && !take_size(input, header, &p, "the number of columns", &layout->columns)) ||
        (layout->indices && !take_size(input, header, &p, "the number of entries", &header->entries)))
        return false;
    if (!ends_data(p)) return expected(input, header, p, "the end of the line of sizes");
    const long long rows = layout->rows, columns = layout->columns;
    if (rows > MOST_ROWS || columns > MOST_ROWS)
        return input_fail(input, header->line, "%lld x %lld is past the limit of %d rows and columns", rows,
                          columns, MOST_ROWS);
    if (layout->symmetry != GENERAL && rows != columns)
        return input_fail(input, header->line, "a symmetric matrix must be square, not %lld x %lld", rows,
                          columns);
    if (layout->indices) return true;
    header->entries = layout->symmetry == GENERAL ? rows * columns : rows * (rows + layout->symmetry) / 2;
    layout->wide = rows == 1 || columns == 1; /* otherwise a line of values might be a row or a column */
    return true;
}

/* Reads the comments, the banner and the sizes, and leaves the input at the first line of entries. */
static bool read_header(Input *input, Header *header) {
    Buffer text = {0};
    bool done = false;
    while (!done && input_lines(input, &text)) {
        const char *line = text.bytes, *end = text.bytes + text.length;
        for (; !done && line < end; line = next_line(line)) {
            const char *p = skip_blanks(line), *comment = skip_blanks(p + strspn(p, "%"));
            done = !ends_data(p);
            if (done && !header->has_banner) break;
            header->line++;
            if (done)
                parse_sizes(input, p, header);
            else if (!header->has_banner && take(&comment, "MatrixMarket"))
                parse_banner(input, comment, header);
            else if (!header->has_banner && strncmp(p, "%%MatrixMarket", 14) == 0)
                expected(input, header, comment, "'MatrixMarket' and a space");
        }
        input_unread(input, line, end - line);
    }
    free(text.bytes);
    if (!done)
        return input_fail(
            input, 0, header->has_banner ? "the file ends before its sizes" : "the file holds no numbers");
    return !input->failed;
}

/* An array lists its columns in turn; a symmetric one starts each at the diagonal, a skew one below it. */
static void place_array(const Layout *layout, Piece *pieces) {
    const int32_t below = layout->symmetry == SKEW_SYMMETRIC;
    int32_t i = below, j = 0;
    for (Piece *piece = pieces; piece; piece = piece->next) {
        for (Entry *e = piece->entry; e < piece->entry + piece->count; e++) {
            e->row = i++;
            e->column = j;
            if (i < layout->rows) continue;
            j++;
            i = layout->symmetry == GENERAL ? 0 : j + below;
        }
        piece_survey(piece, layout->symmetry);
    }
}

/* Plain numbers have a row on each line and a vector in each column, or one vector on a single line. */
static bool place_table(Input *input, int64_t count, int64_t vector_rows, Layout *layout, Piece *pieces) {
    int64_t lines = 0, width = 0, k = 0;
    for (const Piece *piece = pieces; piece; piece = piece->next)
        for (const Entry *e = piece->entry; e < piece->entry + piece->count; e++) {
            lines += e->column == 0;
            width += lines == 1;
        }
    const bool one_line = lines == 1 && vector_rows > 1;
    layout->rows = one_line ? count : lines;
    layout->columns = one_line || width == 0 ? 1 : width;
    for (Piece *piece = pieces; piece; piece = piece->next) {
        for (Entry *e = piece->entry; e < piece->entry + piece->count; e++, k++) {
            const int64_t column = k % layout->columns;
            if (!one_line && (e->column != column || (k == count - 1 && column != width - 1)))
                return input_fail(
                    input, 0, "row %lld does not have as many numbers as the first, which has %lld",
                    (long long)((k - (e->column != column)) / layout->columns) + 1, (long long)width);
            *e = (Entry){(int32_t)(k / layout->columns), (int32_t)column, e->value};
        }
        piece_survey(piece, GENERAL);
    }
    return check_vector_rows(input, layout->rows, vector_rows);
}

static bool check_claims(Input *input, const Header *header, int64_t count, int64_t vector_rows) {
    if (count != header->entries)
        return input_fail(input, header->line, "the header promises %lld entries, but the file has %lld%s",
                          (long long)header->entries, (long long)count,
                          count < header->entries ? "; is it cut short?" : "");
    const bool is_matrix = vector_rows < 0;
    const int64_t claimed = is_matrix ? header->layout.rows : header->layout.columns;
    const int64_t filled = header->layout.symmetry == GENERAL ? count : 2 * count;
    if (claimed <= filled + (is_matrix ? SPARE_ROWS : SPARE_VECTORS)) return true;
    return input_fail(input, header->line,
                      "the header claims %lld %s for %lld entries; the limit is %d more than the entries",
                      (long long)claimed, is_matrix ? "rows" : "columns", (long long)count,
                      is_matrix ? SPARE_ROWS : SPARE_VECTORS);
}

bool read_text(Input *input, int64_t vector_rows, HostMatrix *a) {
    Header header = {0};
    Layout *layout = &header.layout;
    if (!read_header(input, &header)) return false;
    if (!header.has_banner && vector_rows == ANY_MATRIX)
        return input_fail(input, 1,
                          "neither a PETSc binary file nor a Matrix Market file, which starts with a line "
                          "like '%%%%MatrixMarket matrix coordinate real general'");
    if (header.has_banner && !layout->indices && layout->rows == 1 && layout->columns == vector_rows) {
        layout->rows = vector_rows; /* a row vector */
        layout->columns = 1;
    }
    if (header.has_banner && !check_vector_rows(input, layout->rows, vector_rows)) return false;
    layout->wide |= !header.has_banner;

    Piece *pieces = NULL;
    int64_t count = 0;
    bool read = read_entries(input, layout, header.line, &pieces, &count);
    if (read && !header.has_banner)
        read = place_table(input, count, vector_rows, layout, pieces);
    else if (read)
        read = check_claims(input, &header, count, vector_rows);
    if (read && header.has_banner && !layout->indices) place_array(layout, pieces);
    read = read && assemble(input, layout, pieces, a);
    pieces_free(pieces);
    return read;
}
