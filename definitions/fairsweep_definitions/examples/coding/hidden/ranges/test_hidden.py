import unittest

from ranges import merge


class Merge(unittest.TestCase):
    def test_nested(self):
        self.assertEqual(merge([(2, 4), (0, 9), (5, 6)]), [(0, 9)])

    def test_apart(self):
        self.assertEqual(merge([(5, 6), (1, 2), (2, 3)]), [(1, 3), (5, 6)])
