import BelfryCore

extension [String] {
    /// "a, b or c".
    func listed(with conjunction: String) -> String {
        guard let last, count > 1 else { return joined() }
        return "\(dropLast().joined(separator: ", ")) \(conjunction) \(last)"
    }

    /// The name that a mistaken one was most likely meant to be, if any is close. A prefix that they all have says
    /// nothing about closeness, so it is left out of the comparison.
    func nearest(to mistake: String, ignoringPrefix prefix: String = "") -> String? {
        func words(_ name: String) -> [ByteSlice] {
            name.trimmingPrefix(prefix).utf8.prefix(100).map(\.lowercased).split { !$0.isAlphanumeric }
        }
        let given = words(mistake)
        let letters = Bytes(given.joined())
        let ranked = map { (name: $0, edits: editDistance(letters, Bytes(words($0).joined()))) }
            .sorted { $0.edits < $1.edits }
        if let best = ranked.first, best.edits <= Swift.max(1, letters.count / 3) { return best.name }
        // Not a slip of the fingers, but perhaps a word too many or too few.
        return ranked.map(\.name).first { name in
            let known = words(name)
            return !given.isEmpty && (given.allSatisfy(known.contains) || known.allSatisfy(given.contains))
        }
    }
}

/// The end of a message about an unknown name.
func advice(suggesting name: String?) -> String { name.map { "did you mean \($0)?" } ?? "see belfry --help" }

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn one text into the other.
private func editDistance(_ left: Bytes, _ right: Bytes) -> Int {
    var rows = [Array(0...right.count)]
    for i in left.indices {
        var row = [i + 1]
        for j in right.indices {
            var edits = min(row[j] + 1, rows[i][j + 1] + 1, rows[i][j] + (left[i] == right[j] ? 0 : 1))
            if i > 0, j > 0, left[i] == right[j - 1], left[i - 1] == right[j] {
                edits = min(edits, rows[i - 1][j - 1] + 1)
            }
            row.append(edits)
        }
        rows.append(row)
    }
    return rows[left.count][right.count]
}
