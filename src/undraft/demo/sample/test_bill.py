import unittest

from bill import split


class Split(unittest.TestCase):
    def test_an_even_bill_is_split_evenly(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_nobody_pays_two_cents_more_than_another(self):
        shares = split(1001, 3)
        self.assertLessEqual(max(shares) - min(shares), 1)
