"""What python/generate makes of a class with a property, and that it refuses what it can't read."""

import sys
import types
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python/generate"))
import cv2_spelling  # noqa: E402

HEADER = """
/// Finds things.
class Finder : public detail::Stateful<rules::Finder> {
public:
    /// The least that counts.
    virtual double getLevel() const { return detail::ask(rules::level, state()); }
    /// Sets that.
    virtual void setLevel(double level) { detail::ask(rules::set_level, state(), level); }
    /// Marks them.
    virtual void find(cv::InputArray src, cv::OutputArray dst, int least, bool all = false,
                      Stream& stream = Stream::Null()) {
        detail::apply(stream, dst, rules::find, state(), src, least, 7, all);
    }
};

/// Makes one.
inline cv::Ptr<Finder> createFinder(double level = 0.5) {
    return detail::create<Finder>(rules::make_finder, level);
}
"""


class Entries(unittest.TestCase):
    def test_a_class_keeps_its_state_and_has_cv2s_order(self):
        files = cv2_spelling.files_from(HEADER)
        rules = {
            "createFinder": lambda level: {"level": level},
            "Finder.getLevel": lambda state: state["level"],
            "Finder.setLevel": lambda state, level: state.update(level=level),
            "Finder.find": lambda state, *arguments: (state["level"], *arguments),
        }
        module = dict.fromkeys(["Any", "AnyStream", "Image"], object)
        module |= {"rules": types.SimpleNamespace(**rules), "write": lambda *arguments: arguments}
        exec(files["_entries.py"].removeprefix(cv2_spelling.MODULE_HEAD), module)

        finder = module["createFinder"]()
        self.assertEqual(finder.getLevel(), 0.5)
        finder.setLevel(level=3)
        self.assertEqual(finder.find("src", 2, "dst", stream="s"), ((3, "src", 2, False), "dst", "s"))
        self.assertEqual(finder.find.__doc__, "Marks them.")
        self.assertIn("return rules::find(self, src, least, 7, all);", files["entries.cpp"])

    def test_an_entry_needs_a_comment_with_known_tags(self):
        with self.assertRaisesRegex(ValueError, "createFinder has no /// comment"):
            cv2_spelling.files_from(HEADER.replace("/// Makes one.", ""))
        with self.assertRaisesRegex(ValueError, "unknown tags"):
            cv2_spelling.files_from(HEADER.replace("Makes one.", "@any_layuot"))


if __name__ == "__main__":
    unittest.main()
