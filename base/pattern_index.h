#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/pattern.h"

namespace baton {

// Values under patterns, in a tree with one level for each word. Finding those that match an address follows
// the address's words, so its cost does not depend on the patterns that do not match.
template <typename Value>
class PatternIndex {
 public:
  // Makes the value if need be.
  Value& operator[](std::string_view pattern) {
    Node* node = &root_;
    for (const std::string_view word : path_of(pattern)) {
      std::unique_ptr<Node>& child = node->children[std::string(word)];
      if (!child) child = std::make_unique<Node>(Node{.repeats = word == "#"});
      node = child.get();
    }
    return node->values[std::string(pattern)];
  }

  // The pattern must have a value.
  void erase(std::string_view pattern) { erase_below(root_, pattern, path_of(pattern), 0); }

  // Calls `visit` once with each value whose pattern matches.
  template <typename Visit>
  void for_each_match(std::string_view address, const Visit& visit) const {
    if (root_.children.empty()) return;
    std::vector<const Node*> reached;
    std::vector<const Node*> next;
    enter(root_, reached);
    for (const std::string_view word : words_of(address)) {
      for (const Node* node : reached) {
        if (node->repeats) enter(*node, next);
        for (const std::string_view wanted : {word, std::string_view("*")})
          if (const Node* child = node->child(wanted)) enter(*child, next);
      }
      std::ranges::sort(next);
      next.erase(std::unique(next.begin(), next.end()), next.end());
      reached.swap(next);
      next.clear();
    }
    // The tree holds only the first words of a long pattern.
    for (const Node* node : reached)
      for (const auto& [pattern, value] : node->values)
        if (matches_pattern(pattern, address)) visit(value);
  }

 private:
  // Bounds the memory for one pattern.
  static constexpr std::size_t kMaxDepth = 16;

  struct Node {
    bool repeats = false;  // It stands for `#`.
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
    std::map<std::string, Value, std::less<>> values;  // By pattern.

    [[nodiscard]] Node* child(std::string_view word) const {
      const auto found = children.find(word);
      return found == children.end() ? nullptr : found->second.get();
    }
  };

  static std::vector<std::string_view> path_of(std::string_view pattern) {
    std::vector<std::string_view> words = words_of(pattern);
    if (words.size() > kMaxDepth) {
      words.resize(kMaxDepth);
      words.back() = "#";
    }
    return words;
  }

  // A `#` may stand for no word, so reaching a node also reaches its `#`.
  static void enter(const Node& entered, std::vector<const Node*>& reached) {
    for (const Node* node = &entered; node != nullptr; node = node->child("#")) reached.push_back(node);
  }

  // Tells whether the node is then unused.
  static bool erase_below(Node& node, std::string_view pattern, const std::vector<std::string_view>& path,
                          std::size_t depth) {
    if (depth == path.size()) {
      node.values.erase(node.values.find(pattern));
    } else if (erase_below(*node.child(path[depth]), pattern, path, depth + 1)) {
      node.children.erase(node.children.find(path[depth]));
    }
    return node.values.empty() && node.children.empty();
  }

  Node root_;
};

}  // namespace baton
