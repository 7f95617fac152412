"""`flaneur` with the offset fence cut out of its commit script, to show what the fence is for."""

from flaneur.cli import main
from flaneur.store import store

FENCE = "if (redis.call('HGET', cursors, move[1]) or '') ~= move[2] then"

if __name__ == "__main__":
    sources = store._sources()
    assert FENCE in sources["commit"]
    sources["commit"] = sources["commit"].replace(FENCE, "if false then")
    store._sources = lambda: sources
    main()
