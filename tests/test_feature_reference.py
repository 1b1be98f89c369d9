from scripts.feature_reference import PAGE, page


def test_the_feature_reference_is_what_the_code_declares():
    assert PAGE.read_text() == page(), "run: python -m scripts.feature_reference"
