from works import chosen


def test_nothing():
    chosen()
