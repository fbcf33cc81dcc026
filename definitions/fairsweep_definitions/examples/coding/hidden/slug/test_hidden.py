import unittest

from slug import slugify


class Slugify(unittest.TestCase):
    def test_punctuation(self):
        self.assertEqual(slugify("  Wait... what?"), "wait-what")

    def test_digits(self):
        self.assertEqual(slugify("Top 10"), "top-10")
