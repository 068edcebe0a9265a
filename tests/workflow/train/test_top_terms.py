from pathlib import Path

import mato

MESSAGES = Path(__file__).parents[3] / "examples/messages.csv"


def test_japanese_top_terms_are_whole_words_once_each():
    terms = mato.train(MESSAGES, "担当", models="logistic", effort="quick").fitted.summary.words
    assert {"解約", "会員登録", "有料プラン"} <= set(terms["解約"])
    assert {"領収書", "請求額", "引き落とし"} <= set(terms["請求"])
    for words in terms.values():
        assert not [word for word in words if word.endswith(("が", "を", "の", "で", "いま"))]
        assert not [word for word in words for other in words if word[:-1] == other]
        assert len(set(words)) == len(words)
