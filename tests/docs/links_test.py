"""Every link of the manual leads somewhere, and every page can be found."""

import re
import unittest

from pages import PAGES, prose
from program import ROOT


def links_of(page):
    """Each as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_its_heading(self):
        broken = [f"{page.name}: {path.name}#{anchor}" for page in PAGES for path, anchor in links_of(page)
                  if not path.exists() or (anchor and anchor not in anchors_of(path))]
        self.assertEqual(broken, [])

    def test_the_readme_names_every_page(self):
        readme = ROOT / "README.md"
        self.assertEqual(set(PAGES) - {readme} - {path for path, _ in links_of(readme)}, set())


if __name__ == "__main__":
    unittest.main()
