"""Lists of marks, read as `locate` reads them."""

from canalscan.tasks.flight.locate.gcp_list import read_mark_table, table_marks


def read_marks(url, names=None):
    return table_marks(read_mark_table(url, names))
