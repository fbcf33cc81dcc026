import unittest

from stats import median


class Median(unittest.TestCase):
    def test_even_length(self):
        self.assertEqual(median([7, 1, 4, 2]), 3)

    def test_odd_length(self):
        self.assertEqual(median([9, 1, 5]), 5)
