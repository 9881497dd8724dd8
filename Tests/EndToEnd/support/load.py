"""Traffic that outgrows the kernel's socket buffers, so that a client who stops reading blocks."""

# 12 MB of large events. Linux buffers about 4 MB for one connection.
OVERFLOW_COUNT = 120


def large_data(number):
    return f"{number:010}" * 10_000


def overflow(app, channel):
    """Publishes more than the kernel can hold for a reader, and returns the data."""
    published = [large_data(number) for number in range(OVERFLOW_COUNT)]
    for data in published:
        app.trigger(channel, data=data)
    return published
