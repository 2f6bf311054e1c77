"""Arrow tables, saved as each kind of source by that kind's own library."""

import pyarrow as pa
import pyreadstat
from adbc_driver_sqlite import dbapi
from deltalake import write_deltalake
from pyarrow import parquet


def sqlite(tables, folder):
    with dbapi.connect(str(path := folder / "tables.sqlite")) as connection:
        with connection.cursor() as cursor:
            for name, rows in tables.items():
                cursor.adbc_ingest(name, rows)
        connection.commit()
    return path


def stata(tables, folder):
    """Text is saved as codes with value labels."""
    for name, rows in tables.items():
        columns, labels = {}, {}
        for column, values in zip(rows.column_names, rows.columns, strict=True):
            if pa.types.is_string(values.type):
                coded = values.combine_chunks().dictionary_encode()
                values, labels[column] = (
                    coded.indices,
                    dict(enumerate(coded.dictionary.to_pylist())),
                )
            columns[column] = values
        frame, path = pa.table(columns).to_pandas(), str(folder / f"{name}.dta")
        pyreadstat.write_dta(frame, path, variable_value_labels=labels)
    return folder


def partitioned(tables, folder, by):
    """By those of the columns `by` that a table has."""
    for name, rows in tables.items():
        own = [column for column in by if column in rows.column_names]
        parquet.write_to_dataset(rows, folder / name, partition_cols=own)
    return folder


def delta(tables, folder):
    """An earlier version's rows stay in the folder."""
    for name, rows in tables.items():
        write_deltalake(folder / name, rows.slice(0, 10))
        write_deltalake(folder / name, rows, mode="overwrite")
    return folder
