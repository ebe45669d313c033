#pragma once

// The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// What equalising makes of a level of bytes, before it is rounded. `running` counts the pixels up to that
/// level and with it, and `lowest` those of the lowest level that any has.
inline float equalized(int level, long long running, long long lowest, long long area) {
    if (lowest == area) return static_cast<float>(level);
    return static_cast<float>(running - lowest) * (255 / static_cast<float>(area - lowest));
}

/// The payload of tile_tables: Zuiderveld, "Contrast limited adaptive histogram equalization", 1994. The
/// tiles fill the 8UC1 operand. The 8UC4 result has a row for each corner of a tile, with the tables of the
/// four tiles around it side by side. Beyond the edge the tiles are repeated.
struct TileTables {
    int tile_width;
    int tile_height;
    int across;
    int down;
    int limit;  ///< Counts are cut to this.

    /// What a tile makes of a level, before it is rounded. `running` sums the cut counts up to that level and
    /// with it, and `kept` all of them. Each level gets an equal share of what was cut off, and every so many
    /// one of the rest.
    float level(int index, int running, int kept) const {
        const int area = tile_width * tile_height;
        const int rest = (area - kept) % 256;
        const int chosen = rest == 0 ? 0 : index / (256 / rest) + 1;
        const int given = (area - kept) / 256 * (index + 1) + (chosen < rest ? chosen : rest);
        return static_cast<float>(running + given) * (255 / static_cast<float>(area));
    }

    /// Calls `visit(row, channel)` for each place of the tile's table.
    template <class Visit>
    void for_places_of(int tile, Visit visit) const {
        const int column = tile % across;
        const int row = tile / across;
        // Along an axis, corner c has places 2c and 2c + 1, for the tiles before and after it.
        for (int y = row == 0 ? 0 : 2 * row + 1; y <= 2 * row + (row + 1 == down ? 3 : 2); ++y) {
            for (int x = column == 0 ? 0 : 2 * column + 1; x <= 2 * column + (column + 1 == across ? 3 : 2);
                 ++x)
                visit(y / 2 * (across + 1) + x / 2, y % 2 * 2 + x % 2);
        }
    }
};

}  // namespace pixfuse::ir
