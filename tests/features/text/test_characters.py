import numpy as np
import pytest

from mato.features.text.characters import fold, read

AWKWARD = "aAeE ßẞİıΣςǅﬁ㈱①…ｶﾞﾊﾟかﾞ"
AWKWARD += "\u3099\u0301\u0323¨\u1100\u1161\u11a8ㄱㅏ가Ꭰꭰᾳ\u0345\0\ud800😀\ufe0f𠮷ЁÅ\u3000"


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("lowercase", [True, False])
def test_the_table_folds_as_python_does(normalize, lowercase):
    rng = np.random.default_rng(0)
    texts = ["".join(AWKWARD[i] for i in row) for row in rng.integers(len(AWKWARD), size=(5000, 3))]
    texts += [chr(point) for point in range(0x3400)] + ["", "\0"]
    folded = read(texts, normalize, lowercase)
    text, bounds = folded.text.tobytes(), folded.offsets[folded.indptr]
    for row, typed in enumerate(texts):
        spelled = text[bounds[row] : bounds[row + 1]].decode(errors="surrogatepass")
        assert spelled == fold(typed, normalize, lowercase)
