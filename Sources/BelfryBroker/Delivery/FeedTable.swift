/// One worker's feeds. A channel has one for each style that its subscribers use, in a short chain.
struct FeedTable {
    private var firstFeeds: [ChannelID: Feed] = [:]

    func forEachFeed(of channel: ChannelID, _ body: (Feed) -> Void) {
        var next = firstFeeds[channel]
        while let feed = next {
            body(feed)
            next = feed.sibling
        }
    }

    /// Returns the feed for one more subscription.
    mutating func retainFeed(of channel: ChannelID, style: Feed.Style) -> Feed {
        let first = firstFeeds[channel]
        var match = first
        while let feed = match, feed.style != style { match = feed.sibling }
        let feed = match ?? Feed(channel: first?.channel ?? channel, style: style)
        if match == nil { (feed.sibling, firstFeeds[channel]) = (first, feed) }
        feed.subscriptionCount += 1
        return feed
    }

    /// Returns true when that was the channel's last subscription on this worker.
    mutating func release(_ feed: Feed) -> Bool {
        feed.subscriptionCount -= 1
        guard feed.subscriptionCount == 0 else { return false }
        guard firstFeeds[feed.channel] === feed else {
            forEachFeed(of: feed.channel) { if $0.sibling === feed { $0.sibling = feed.sibling } }
            return false
        }
        firstFeeds[feed.channel] = feed.sibling
        return feed.sibling == nil
    }
}
