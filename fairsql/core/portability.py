"""Whether something of the user's can go into a result's pickle."""

import pickle


def can_pickle(value: object) -> bool:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:  # Each library refuses in its own way.
        return False
    return True
