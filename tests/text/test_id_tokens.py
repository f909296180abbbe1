import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetlake.runtime.arrays import text_buffers
from tweetlake.text.id_tokens import number_tokens
from tweetlake.text.token_loops import number_words


@settings(deadline=None)
@given(st.lists(st.none() | st.binary() | st.text('019aZ_ "é٣').map(str.encode)))
def test_few_records_give_the_tokens_that_the_compiled_loop_gives(records):
    records = pa.array(records, pa.binary())
    assert set(number_tokens(records)) == set(number_words(*text_buffers(records.view(pa.string()))))
